#include "cumatrix/plan/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::plan {
namespace {

using Names = std::set<std::string>;

std::string ask_git(std::vector<std::string> arguments, const std::string& ref) {
  arguments.insert(arguments.begin(), "git");
  const auto result = run_process({.arguments = std::move(arguments)});
  if (result.succeeded()) return result.out;
  const auto said =
      trim(result.error).empty() ? "they have no common history" : split(trim(result.error), '\n').front();
  throw InputError({"--changed-since"}, fmt::format("git cannot compare '{}' with HEAD: {}", ref, said),
                   "fetch it with its history; in GitHub Actions, check out with fetch-depth: 0");
}

bool matches_any(const std::vector<std::string>& globs, const std::string& path) {
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) {
    return glob_match(glob, path) || glob_match(glob + "/*", path);
  });
}

/// A change to a file is one to each tracked link that leads to it, or to a folder above it.
void add_links_to(std::vector<std::string>& paths, const std::string& ref) {
  constexpr std::string_view k_link_mode = "120000 ";
  const auto changed = paths;
  for (const auto& entry : split(ask_git({"ls-files", "--stage", "-z"}, ref), '\0')) {
    if (!entry.starts_with(k_link_mode)) continue;
    const auto link = entry.substr(entry.find('\t') + 1);
    std::error_code error;
    const auto target = std::filesystem::relative(link, error).generic_string();
    for (const auto& path : changed) {
      if (!error && (path + "/").starts_with(target + "/"))
        paths.push_back(link + path.substr(target.size()));
    }
  }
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
    if (package) add_with_users(rules, package->name);
  }

  void add_with_users(const rules::Rules& rules, const std::string& name) {
    if (!built.insert(name).second) return;
    for (const auto& package : rules.packages) {
      if (std::find(package.needs.begin(), package.needs.end(), name) != package.needs.end())
        add_with_users(rules, package.name);
    }
  }
};

bool shares_a_name(const Names& a, const Names& b) {
  return std::any_of(a.begin(), a.end(), [&](const std::string& name) { return b.contains(name); });
}

bool step_is_affected(const rules::Rules& rules, const Step& step, const Reach& reach) {
  const auto rule = std::find_if(rules.steps.begin(), rules.steps.end(),
                                 [&](const auto& other) { return other.id == step.id; });
  if (rule != rules.steps.end() && !rule->tests.empty()) {
    const Names named(rule->tests.begin(), rule->tests.end());
    return shares_a_name(named, reach.built) || shares_a_name(named, reach.tested);
  }
  Names used, home;
  for (const auto& install : step.installs) {
    for (const auto& artifact : install.artifacts) used.insert(artifact.name);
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

std::vector<std::string> changed_paths(const config::Project& project, const std::string& ref) {
  const std::string base(trim(ask_git({"merge-base", "--end-of-options", ref, "HEAD"}, ref)));
  const Path here = "top/" + std::string(trim(ask_git({"rev-parse", "--show-prefix"}, ref)));
  std::vector<std::string> paths;
  for (const auto& path : split(
           ask_git({"diff", "--name-only", "--no-renames", "--no-relative", "-z", base, "--"}, ref), '\0')) {
    if (!path.empty()) paths.push_back(Path("top/" + path).lexically_relative(here).generic_string());
  }
  for (const auto& path : split(ask_git({"ls-files", "--others", "--exclude-standard", "-z"}, ref), '\0')) {
    // A CI job's own downloads and outputs are untracked files too.
    const auto* package = package_holding(project.rules, path);
    if (package && package->path != "." && !path.ends_with(".whl")) paths.push_back(path);
  }
  add_links_to(paths, ref);
  return paths;
}

void keep_affected(const config::Project& project, const std::vector<std::string>& paths, Plan& listed) {
  Reach reach;
  for (const auto& path : paths) reach.add(project, path);
  if (reach.everything) return;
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
      step = {.id = step.id, .origin = step.origin, .installs = step.installs, .fresh = step.fresh};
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
