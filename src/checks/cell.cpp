#include "cumatrix/checks/cell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/checks/row.hpp"
#include "cumatrix/checks/stack.hpp"
#include "cumatrix/packaging/specifier.hpp"

namespace cumatrix::checks {
namespace {

/// The stack that the suite sees, and the last one, must be right; a user's own step may know better.
void check_stacks(const Cell& cell, const Resolved& resolved, const PackageFacts& facts, Findings& found) {
  for (std::size_t i = resolved.steps.size(); i-- > 0;) {
    const auto& step = cell.steps[i];
    const bool binding = step.suite || step.fresh || &step == &cell.closing_step();
    if (!binding && step.run.empty()) continue;
    auto stack =
        check_stack(cell.declared, resolved.steps[i].environment, resolved.steps[i].torch_needs, facts);
    for (auto& warning : stack.warnings) found.warn(std::move(warning));
    for (auto& problem : stack.problems) {
      if (!binding) problem.message += fmt::format("\n  during step {}", step.id);
      binding ? found.add(std::move(problem)) : found.warn(std::move(problem));
    }
  }
}

/// A row's TORCH_VER and TORCH_CUDA do nothing unless a rule reads them.
void check_torch_keys(const Row& row, const std::vector<Package>& packages, Findings& found) {
  const auto torch = std::ranges::find(packages, "torch", &Package::name);
  const auto version = torch == packages.end() ? std::nullopt : Version::parse(torch->version);
  const auto wanted = row.get(row_key::torch_ver), variant = row.get(row_key::torch_cuda);
  const auto other = [&](Kind kind, const char* key, const char* fix) {
    found.add(finding(kind,
                      fmt::format("the row has {} {}, but gets {}", key, row.get(key),
                                  version ? "torch " + torch->version : "no torch"),
                      fix, {"torch"}));
  };
  // A wheel with no label, as from the default index, may be any variant.
  if (variant.starts_with("cu") && version && !version->local().empty() &&
      split(version->local(), '.').front() != variant &&
      std::ranges::none_of(found.problems, [](const Finding& said) { return is(said, Kind::torch_cuda); }))
    other(Kind::torch_cuda, row_key::torch_cuda, "require 'torch=={TORCH_VER}+{TORCH_CUDA}' in a rule");
  if (wanted.empty()) return;
  const auto pin = SpecifierSet::try_parse("==" + wanted + ".*");
  if (!version || (pin && !pin->contains(*version)))
    other(Kind::other_torch, row_key::torch_ver, "require 'torch=={TORCH_VER}' in a rule");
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

/// A wheel left over from an earlier build must not become the one under test unnoticed.
void check_built_versions(const std::vector<Package>& packages, const CellFacts& facts, Findings& found) {
  for (const auto& package : packages) {
    const auto versions = facts.built_versions.find(package.name);
    if (versions == facts.built_versions.end() || versions->second.size() < 2) continue;
    found.warn(finding(Kind::several_versions,
                       fmt::format("the wheel folder of {} has {} {}; this cell takes {}", package.source,
                                   package.name, list_in_words(versions->second), package.version),
                       "remove the wheels of other builds", {package.name}));
  }
}

}  // namespace

Verdict check_cell(const Cell& cell, const Resolved& resolved, const CellFacts& facts,
                   const HardwareFacts& hardware, const PackageFacts& packages) {
  Verdict verdict;
  auto found = check_row(cell, hardware);
  found.warnings.insert(found.warnings.begin(), resolved.warnings.begin(), resolved.warnings.end());
  check_stacks(cell, resolved, packages, found);
  if (!resolved.problem && !resolved.steps.empty()) {
    verdict.packages = resolved.steps.at(&cell.closing_step() - cell.steps.data()).environment;
    check_torch_keys(cell.entry.row, verdict.packages, found);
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
