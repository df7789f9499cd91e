#include "cumatrix/checks/cell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "checks/cuda_stack.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/checks/row.hpp"

namespace cumatrix::checks {
namespace {

bool runs_something(const Step& step) {
  return step.suite || !step.run.empty();
}

/// The stack must be right wherever something runs, and where an environment ends.
void check_stacks(const Cell& cell, const Resolved& resolved, const PackageFacts& facts, Findings& found) {
  for (std::size_t i = resolved.steps.size(); i-- > 0;) {
    const auto& step = cell.steps[i];
    const bool closes = &step == &cell.closing_step();
    if (!closes && !step.fresh && !runs_something(step)) continue;
    const auto& then = resolved.steps[i];
    auto stack = check_stack(cell.declared, cell.entry.row, then.environment, then.needs, facts);
    for (auto& warning : stack.warnings) found.warn(std::move(warning));
    for (auto& problem : stack.problems) {
      if (!closes) problem.message += fmt::format("\n  during step {}", step.id);
      found.add(std::move(problem));
    }
  }
}

/// A row that names a torch must run something with one. check_stack() sees to its version.
void check_has_torch(const Cell& cell, const Resolved& resolved, const CellFacts& facts, Findings& found) {
  const auto wanted = cell.entry.row.get(row_key::torch_ver);
  if (wanted.empty()) return;
  for (std::size_t i = 0; i < resolved.steps.size(); ++i) {
    const auto& step = cell.steps[i];
    const bool counts = runs_something(step) || step.left_out || !cell.runs_anything();
    if (counts && std::ranges::count(resolved.steps[i].environment, "torch", &Package::name) > 0) return;
  }
  auto none = finding(Kind::other_torch, fmt::format("the row has TORCH_VER {}, but gets no torch", wanted),
                      "require 'torch=={TORCH_VER}' in a rule", {"torch"});
  const auto installs_itself = [](const Step& step) { return !step.unplanned.empty(); };
  if (!facts.pending && std::ranges::none_of(cell.steps, installs_itself)) return found.add(std::move(none));
  none.message += "\n  not checked: what a wheel still to be built needs, or an unplanned step installs";
  found.warn(std::move(none));
}

/// Like an installer, a step answers only for its own requirements, and so may break an earlier step's.
void check_requirements(const Step& step, const ResolvedStep& resolved, Findings& found) {
  for (const auto& [name, needs] : resolved.needs.of) {
    const auto holder = std::ranges::find(resolved.environment, name, &Package::name);
    const bool built = holder != resolved.environment.end();
    for (const auto* need : needs.all()) {
      const auto change = std::ranges::find(resolved.changes, need->name, &Package::name);
      if (change == resolved.changes.end() || need->specifiers.contains(version_of(*change))) continue;
      auto broken = finding(Kind::broken_requirement,
                            fmt::format("step {} installs {}, but {} needs {}", step.id, named(*change),
                                        built ? named(*holder) : name, need->to_string_without_marker()),
                            fmt::format("require what {} allows, or make the step `fresh`", name),
                            {change->name, name});
      !built || !holder->source.empty() ? found.add(std::move(broken)) : found.warn(std::move(broken));
    }
  }
}

void check_named_versions(const Cell& cell, const CellFacts& facts, Findings& found) {
  for (const auto& step : cell.steps) {
    if (facts.pending || !facts.unfilled.contains(step.id)) continue;
    for (const auto& name : facts.unfilled.at(step.id)) {
      found.add(finding(
          Kind::not_installed,
          fmt::format("step {} names the version of {}, which is not installed by then", step.id, name),
          "install it in that step or an earlier one", {name}, step.origin));
    }
  }
}

/// Wheels left over from earlier builds are worth a word even if the newest is taken.
void check_built_versions(const std::vector<Package>& packages, const CellFacts& facts, Findings& found) {
  if (std::ranges::any_of(found.problems, [](const Finding& said) { return is(said, Kind::older_build); }))
    return;
  for (const auto& package : packages) {
    const auto versions = facts.built_versions.find(package.name);
    if (versions == facts.built_versions.end() || versions->second.size() < 2) continue;
    found.warn(finding(Kind::several_versions,
                       fmt::format("the wheel folder of {} has {} {}; this cell takes {}", package.source,
                                   package.name, list_in_words(versions->second), package.version),
                       "remove the wheels of other builds", {package.name}));
  }
}

/// An index that lacks one hash mostly lacks them all, so they share a warning.
void check_hashes_known(const Resolved& resolved, Findings& found) {
  std::vector<std::string> names, files;
  for (const auto& step : resolved.steps) {
    for (const auto& package : step.changes) {
      if (package.metadata.empty() || std::ranges::count(files, package.file) > 0) continue;
      names.push_back(package.name);
      files.push_back(package.file);
    }
  }
  if (files.empty()) return;
  const auto which = files.size() == 1
                         ? files.front()
                         : fmt::format("{} and {}", files.front(), count_of(files.size() - 1, "more file"));
  auto warning =
      finding(Kind::no_hash,
              fmt::format("the index gives no hash for {}, so `run` can compare only the metadata", which),
              {}, names);
  warning.cause = "the index gives no hashes";
  found.warn(std::move(warning));
}

}  // namespace

Verdict check_cell(const Cell& cell, const Resolved& resolved, const CellFacts& facts,
                   const HardwareFacts& hardware, const PackageFacts& packages) {
  Verdict verdict;
  auto found = check_row(cell, hardware);
  const auto& [faults, warnings] = resolved.remarks;
  found.problems.insert(found.problems.begin(), faults.begin(), faults.end());
  found.warnings.insert(found.warnings.begin(), warnings.begin(), warnings.end());
  for (std::size_t i = 1; i < resolved.steps.size(); ++i)
    check_requirements(cell.steps[i], resolved.steps[i], found);
  check_hashes_known(resolved, found);
  check_stacks(cell, resolved, packages, found);
  if (!resolved.problem && !resolved.steps.empty()) {
    verdict.packages = resolved.steps.at(&cell.closing_step() - cell.steps.data()).environment;
    check_has_torch(cell, resolved, facts, found);
    check_built_versions(verdict.packages, facts, found);
  }
  check_named_versions(cell, facts, found);
  // A definite no stands first, and a doubt last.
  if (const auto& problem = resolved.problem)
    found.problems.insert(is_doubt(*problem) ? found.problems.end() : found.problems.begin(), *problem);
  verdict.status = status_with(found.problems, facts.pending);
  verdict.problems = std::move(found.problems);
  verdict.warnings = std::move(found.warnings);
  return verdict;
}

}  // namespace cumatrix::checks
