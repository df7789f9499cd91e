#include "run/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

std::vector<Package> displaced_packages(const Job& job) {
  std::vector<Package> displaced;
  for (const auto& [name, placed] : job.placed) {
    const auto now = job.python.packages.find(name);
    if (now == job.python.packages.end() || now->second != placed.second) displaced.push_back(placed.first);
  }
  return displaced;
}

std::vector<std::string> install_packages(Job& job, const std::vector<Package>& packages,
                                          StepResult& result) {
  std::vector<Path> wheels;
  for (const auto& package : packages) wheels.push_back(job.files.at({package.file, package.sha256}));
  const auto process = job.installer->install(wheels, job.python.executable, job.space);
  auto changes = take_changes(job);
  if (!process.succeeded()) {
    result.output = process.out;
    return {job.installer->name() + " " + process.describe()};
  }
  auto faults = judge::missing_from(versions_of(job.python.packages), packages);
  for (const auto& package : packages) {
    changes.erase(package.name);
    if (faults.empty()) job.placed[package.name] = {package, job.python.packages.at(package.name)};
  }
  if (!changes.empty())
    faults.push_back("the install changed more than the plan says: " + judge::changes_in_words(changes));
  return faults;
}

}  // namespace

InstalledVersions versions_of(const Distributions& packages) {
  InstalledVersions versions;
  for (const auto& [name, package] : packages) versions[name] = package.version;
  return versions;
}

std::vector<std::string> install_step(Job& job, const Step& step, StepResult& result) {
  auto packages = job.installer ? step.packages : std::vector<Package>{};
  std::vector<std::string> names;
  for (auto& package : displaced_packages(job)) {
    const auto is_replaced = [&](const Package& other) { return other.name == package.name; };
    if (std::any_of(packages.begin(), packages.end(), is_replaced)) continue;
    names.push_back(package.name);
    packages.push_back(std::move(package));
  }
  if (packages.empty()) return {};
  if (!job.installer)
    return {
        fmt::format("an earlier step changed {}, and --existing puts nothing back", list_in_words(names))};
  job.space.heading(fmt::format("{}: install {}", step.id, count_of(packages.size(), "package")));
  if (!names.empty()) job.space.say("putting back what an earlier step changed: " + list_in_words(names));
  const Stopwatch clock;
  auto faults = install_packages(job, packages, result);
  result.install_seconds = clock.seconds();
  return faults;
}

InstalledVersions take_changes(Job& job) {
  auto seen = inspect_interpreter(job.python.executable.string(), job.space, Inspect::packages,
                                  judge::wheels_under_test(job.cell));
  if (const auto* reason = std::get_if<std::string>(&seen)) {
    throw Halt(RunOutcome::failed, "the environment no longer works: python " + *reason);
  }
  const Distributions before = std::exchange(job.python, std::get<Interpreter>(std::move(seen))).packages;
  InstalledVersions changes;
  for (const auto& [name, now] : job.python.packages) {
    if (!before.contains(name) || before.at(name) != now) changes[name] = now.version;
  }
  for (const auto& entry : before) {
    if (!job.python.packages.contains(entry.first)) changes[entry.first];
  }
  return changes;
}

}  // namespace cumatrix::run
