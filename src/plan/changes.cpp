#include "cumatrix/plan/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"
#include "plan/package_needs.hpp"

namespace cumatrix::plan {
namespace {

using Names = std::set<std::string>;

bool matches_any(const std::vector<std::string>& globs, const std::string& path) {
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) {
    return glob_match(glob, path) || glob_match(glob + "/*", path);
  });
}

/// The innermost; null if it is in none.
const rules::PackageRule* package_holding(const rules::Rules& rules, const std::string& path) {
  const rules::PackageRule* best = nullptr;
  for (const auto& package : rules.packages) {
    const bool holds =
        package.path == "." ? !path.starts_with("../") : (path + "/").starts_with(package.path + "/");
    if (holds && (!best || best->path == "." || package.path.size() > best->path.size())) best = &package;
  }
  return best;
}

bool shares_a_name(const Names& a, const Names& b) {
  return std::any_of(a.begin(), a.end(), [&](const std::string& name) { return b.contains(name); });
}

/// What a set of changed paths can affect.
struct Reach {
  bool everything = false;
  Names built;   ///< Packages that changed, or that need one that did.
  Names tested;  ///< Packages whose tests changed.
  std::vector<const rules::Guard*> cells;

  void add(const config::Project& project, const std::string& path) {
    const auto& rules = project.rules;
    for (const auto* ours : {&project.matrix_document, &project.versions_document, &project.rules_document}) {
      everything |= !ours->file.empty() && std::filesystem::absolute(ours->file).lexically_normal() ==
                                               std::filesystem::absolute(path).lexically_normal();
    }
    bool placed = matches_any(rules.changes.ignore, path);
    if (placed) return;
    for (const auto& only : rules.changes.only) {
      if (!matches_any(only.paths, path)) continue;
      cells.push_back(&only.guard);
      placed = true;
    }
    for (const auto& package : rules.packages) {
      if (!matches_any(package.tests, path)) continue;
      tested.insert(package.name);
      placed = true;
    }
    if (placed) return;
    const auto* package = package_holding(rules, path);
    everything |= !package;
    if (package) built.insert(package->name);
    for (const auto& inner : rules.packages) {  // The path may be a submodule's.
      if (inner.path.starts_with(path + '/')) built.insert(inner.name);
    }
  }

  void spread(const std::map<std::string, PackageNeeds>& needs) {
    for (const auto& changed : Names(built)) built.merge(with_users(changed, needs));
    for (const auto& [name, its] : needs) {
      if (shares_a_name(its.to_test, built)) tested.insert(name);
    }
  }
};

bool step_is_affected(const rules::Rules& rules, const Step& step, const Reach& reach) {
  const auto rule = std::find_if(rules.steps.begin(), rules.steps.end(),
                                 [&](const auto& other) { return other.id == step.id; });
  if (rule != rules.steps.end() && !rule->tests.empty()) {
    const Names named(rule->tests.begin(), rule->tests.end());
    return shares_a_name(named, reach.built) || shares_a_name(named, reach.tested);
  }
  Names used, home;
  for (const auto& install : step.installs) {
    for (const auto& artifact : install.artifacts) {
      const auto* package = rules.find_package(artifact.name);
      used.insert(package ? package->name : artifact.name);
    }
    for (const auto& file : install.requirement_files) {
      if (const auto* package = package_holding(rules, file)) used.insert(package->name);
    }
    for (const auto& group : install.groups) {
      if (const auto* package = package_holding(rules, group.pyproject)) used.insert(package->name);
    }
  }
  if (const auto* package =
          step.dir.empty() ? nullptr
                           : package_holding(rules, Path(step.dir).lexically_normal().generic_string())) {
    home.insert(package->name);
  }
  // A command that we cannot place may read anything, and so may one whose artifact has no known folder.
  const bool unplaced = std::any_of(used.begin(), used.end(),
                                    [&](const std::string& name) { return !rules.find_package(name); });
  if (unplaced || (used.empty() && home.empty() && !step.run.empty()))
    return !reach.built.empty() || !reach.tested.empty();
  return shares_a_name(used, reach.built) || shares_a_name(home, reach.built) ||
         shares_a_name(home.empty() ? used : home, reach.tested);
}

std::string reason_for(const Reach& reach) {
  std::vector<std::string> parts(reach.built.begin(), reach.built.end());
  for (const auto& name : reach.tested) {
    if (!reach.built.contains(name)) parts.push_back("the tests of " + name);
  }
  if (!reach.cells.empty()) parts.emplace_back("other cells");
  return parts.empty() ? "no changed path affects any test"
                       : "the change affects only " + list_in_words(parts);
}

}  // namespace

void keep_affected(const config::Project& project, const std::vector<std::string>& paths,
                   const index::WheelFolder* built, Plan& listed) {
  Reach reach;
  for (const auto& path : paths) reach.add(project, path);
  // With no change, HEAD is the base itself: a push to it, or a nightly run.
  if (reach.everything || paths.empty()) return;
  reach.spread(needs_of_packages(project.rules, built));
  const auto reason = reason_for(reach);
  std::vector<Cell> kept;
  for (auto& cell : listed.cells) {
    rules::Facts facts(project.rules, project.versions, cell);
    const bool whole = std::any_of(reach.cells.begin(), reach.cells.end(),
                                   [&](const auto* guard) { return facts.allows(*guard); });
    std::size_t needed = 0;
    std::vector<LeftOut> idle;
    for (std::size_t i = 0; i < cell.steps.size(); ++i) {
      auto& step = cell.steps[i];
      if (whole || step_is_affected(project.rules, step, reach)) {
        needed = i + 1;
        continue;
      }
      idle.push_back({cell.id, step.id, reason});
      step = {.id = step.id,
              .origin = step.origin,
              .installs = step.installs,
              .fresh = step.fresh,
              .left_out = !step.run.empty()};
      if (step.fresh) step.installs.clear();  // No later step builds on them.
    }
    if (needed == 0) idle = {{cell.id, "", reason}};
    listed.left_out.insert(listed.left_out.end(), idle.begin(), idle.end());
    cell.steps.resize(needed);
    if (needed > 0) kept.push_back(std::move(cell));
  }
  listed.cells = std::move(kept);
}

}  // namespace cumatrix::plan
