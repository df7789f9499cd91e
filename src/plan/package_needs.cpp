#include "plan/package_needs.hpp"

#include <algorithm>

#include "cumatrix/config/pyproject.hpp"

namespace cumatrix::plan {
namespace {

/// A build may add the suffix: the folder of librmm gives librmm-cu13.
std::string without_cuda_suffix(const std::string& name) {
  const auto suffix = name.rfind("-cu");
  const bool has_one = suffix != std::string::npos && name.find_first_of("1{", suffix) == suffix + 3;
  return has_one ? name.substr(0, suffix) : name;
}

/// Returns whether it is all that the package needs.
bool add_declared(const rules::PackageRule& package, const index::WheelFolder* built,
                  PackageNeeds& declared) {
  bool whole = false;
  const auto add = [](std::set<std::string>& names, const config::Pyproject::Dependencies& dependencies) {
    for (const auto& dependency : dependencies) names.insert(dependency.requirement.name);
  };
  if (!package.pyproject.empty() && std::filesystem::exists(package.pyproject)) {
    const auto pyproject = config::load_pyproject(package.pyproject);
    whole = pyproject.is_static;
    add(declared.to_work, pyproject.dependencies);
    add(declared.to_work, pyproject.build_dependencies);
    for (const auto& extra : pyproject.extras) add(declared.to_work, extra.second);
    for (const auto& group : pyproject.groups) add(declared.to_test, group.second.members);
  }
  for (const auto& name : built ? built->projects() : std::vector<std::string>()) {
    if (without_cuda_suffix(name) != without_cuda_suffix(package.name)) continue;
    whole = true;
    for (const auto& wheel : built->listing(name)->files()) {
      for (const auto& requirement : built->metadata(wheel)->requires_dist)
        declared.to_work.insert(requirement.name);
    }
  }
  return whole;
}

std::set<std::string> ours_among(const std::set<std::string>& names, const rules::Rules& rules) {
  std::set<std::string> ours;
  for (const auto& package : rules.packages) {
    const auto is_it = [&](const auto& name) {
      return without_cuda_suffix(name) == without_cuda_suffix(package.name);
    };
    if (std::ranges::any_of(names, is_it)) ours.insert(package.name);
  }
  return ours;
}

void add_users_of(const std::string& name, const std::map<std::string, PackageNeeds>& needs,
                  std::set<std::string>& users) {
  if (!users.insert(name).second) return;
  for (const auto& [other, its] : needs) {
    if (its.to_work.contains(name)) add_users_of(other, needs, users);
  }
}

}  // namespace

std::set<std::string> with_users(const std::string& name, const std::map<std::string, PackageNeeds>& needs) {
  std::set<std::string> users;
  add_users_of(name, needs, users);
  return users;
}

std::map<std::string, PackageNeeds> needs_of_packages(const rules::Rules& rules,
                                                      const index::WheelFolder* built) {
  std::map<std::string, PackageNeeds> known;
  std::vector<std::string> untold;
  for (const auto& package : rules.packages) {
    PackageNeeds declared{.to_work = {package.needs.begin(), package.needs.end()}};
    if (!add_declared(package, built, declared) && package.needs.empty()) untold.push_back(package.name);
    known[package.name] = {ours_among(declared.to_work, rules), ours_among(declared.to_test, rules)};
  }
  auto needs = known;
  for (const auto& name : untold) {
    const auto users = with_users(name, known);
    for (const auto& package : rules.packages) {
      if (!users.contains(package.name)) needs[name].to_work.insert(package.name);
    }
  }
  return needs;
}

}  // namespace cumatrix::plan
