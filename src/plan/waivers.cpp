#include "cumatrix/plan/waivers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/model/problem_kinds.hpp"

namespace cumatrix::plan {
namespace {

/// Whether the cell has an environment to run in spite of such a problem.
bool is_check(const Finding& problem) {
  return std::find(k_check_kinds.begin(), k_check_kinds.end(), problem.kind) != k_check_kinds.end();
}

bool is_doubt(const Finding& problem) {
  return problem.kind == "index-failure" || problem.kind == "too-hard";
}

/// A waiver that still holds comes before one that has expired, and one that names the kind before one for
/// all.
const Exemption* waiver_for(const Cell& cell, const Finding& problem, Date today) {
  const Exemption* best = nullptr;
  const auto rank = [&](const Exemption& waiver) {
    return std::pair(waiver.expired(today), waiver.subject.empty());
  };
  for (const auto& waiver : cell.waivers) {
    if (waiver.covers(problem.kind) && (!best || rank(waiver) < rank(*best))) best = &waiver;
  }
  return best;
}

Finding expiry_of(const Exemption& waiver) {
  const auto message = fmt::format("the waiver ended on {}: {}", format_date(waiver.until), waiver.reason);
  return {
      "expired-waiver", message, {"mend the cell, or give the waiver a new date"}, waiver.origin, message};
}

void warn_of_expired(const std::vector<Exemption>& exemptions, std::string_view noun, Date today,
                     Verdict& verdict) {
  for (const auto& exemption : exemptions) {
    if (!exemption.expired(today)) continue;
    const auto message = fmt::format("the {} ended on {}, so a failure counts again: {}", noun,
                                     format_date(exemption.until), exemption.reason);
    verdict.warnings.push_back(
        {"expired", message, {"remove it, or give it a new date"}, exemption.origin, message});
  }
}

/// Returns the waivers that did so.
std::set<Location> silence_warnings(Cell& cell, Date today) {
  std::set<Location> needed;
  std::erase_if(cell.verdict->warnings, [&](const Finding& warning) {
    const auto* waiver = waiver_for(cell, warning, today);
    if (!waiver || waiver->subject.empty() || waiver->expired(today)) return false;
    needed.insert(waiver->origin);
    return true;
  });
  return needed;
}

/// Returns the waivers that the cell needed.
std::set<Location> waive_cell(Cell& cell, Date today, bool pending) {
  auto& verdict = *cell.verdict;
  std::set<Location> needed;
  std::vector<Finding> standing, expiries;
  bool all_waived = true;
  for (auto& problem : verdict.problems) {
    const auto* waiver = is_doubt(problem) ? nullptr : waiver_for(cell, problem, today);
    const bool first_use = waiver && needed.insert(waiver->origin).second;
    const bool holds = waiver && !waiver->expired(today);
    if (first_use && !holds) expiries.push_back(expiry_of(*waiver));
    if (holds && !waiver->subject.empty() && is_check(problem)) {
      problem.message += fmt::format("\n  waived until {}: {}", format_date(waiver->until), waiver->reason);
      problem.fixes.clear();
      problem.origin = waiver->origin;
      verdict.warnings.push_back(std::move(problem));
    } else {
      all_waived &= holds || is_doubt(problem);
      standing.push_back(std::move(problem));
    }
  }
  if (std::all_of(standing.begin(), standing.end(), is_doubt)) {
    verdict.status = !standing.empty() ? Status::unknown : pending ? Status::pending : Status::ready;
  } else {
    verdict.waived = all_waived;
  }
  standing.insert(standing.end(), expiries.begin(), expiries.end());
  verdict.problems = std::move(standing);
  return needed;
}

/// An artifact that is among none of the planned files is still to be built.
bool awaits_artifact(const Cell& cell) {
  const auto& packages = cell.verdict->packages;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& artifact : install.artifacts) {
        if (std::none_of(packages.begin(), packages.end(),
                         [&](const Package& p) { return p.name == artifact.name; }))
          return true;
      }
    }
  }
  return false;
}

}  // namespace

void apply_waivers(std::vector<Cell>& cells, Date today) {
  std::set<Location> needed;
  for (auto& cell : cells) {
    if (cell.waivers.empty()) continue;
    needed.merge(silence_warnings(cell, today));
    if (cell.is(Status::blocked)) needed.merge(waive_cell(cell, today, awaits_artifact(cell)));
  }
  for (auto& cell : cells) {
    if (!cell.is(Status::ready)) continue;
    warn_of_expired(cell.allowed_failures, "allowed failure", today, *cell.verdict);
    warn_of_expired(cell.expected_failures, "expected failure", today, *cell.verdict);
    for (const auto& waiver : cell.waivers) {
      const auto& warnings = cell.verdict->warnings;
      const auto is_covered = [&](const Finding& warning) { return waiver.covers(warning.kind); };
      if (!waiver.subject.empty() && waiver.expired(today) &&
          std::any_of(warnings.begin(), warnings.end(), is_covered)) {
        cell.verdict->warnings.push_back(expiry_of(waiver));
        continue;
      }
      // A waiver of whole cells is worth narrowing, since it would hide this cell's next problem.
      if (needed.contains(waiver.origin) && !waiver.subject.empty()) continue;
      const auto message = fmt::format("the waiver is no longer needed here: {}", waiver.reason);
      const auto* fix =
          needed.contains(waiver.origin) ? "narrow its selector" : "remove it, unless other cells need it";
      cell.verdict->warnings.push_back({"unneeded-waiver", message, {fix}, waiver.origin, message});
    }
  }
}

}  // namespace cumatrix::plan
