#include "cumatrix/checks/waivers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/name.hpp"

namespace cumatrix::checks {
namespace {

Excuse excuse_of(const Finding& finding) {
  const auto* row = find_kind(finding.kind);
  return row ? row->excuse : Excuse::skips;
}

/// Adds the waivers that the cell needed to `needed`.
void waive_problems(Cell& cell, Date today, std::set<Location>& needed) {
  auto& verdict = *cell.verdict;
  std::vector<Finding> standing;
  Findings expiries;
  bool all_waived = true;
  for (auto& problem : verdict.problems) {
    const auto* waiver = waiver_for(cell.waivers, problem, today);
    if (waiver) {
      needed.insert(waiver->origin);
    } else if (const auto* expired = waiver_for(cell.waivers, problem, Date::min())) {
      needed.insert(expired->origin);
      expiries.add(expiry_of(*expired));
    }
    if (!waiver || !runs_in_spite_of(cell, problem, today)) {
      all_waived &= waiver || is_doubt(problem);
      standing.push_back(std::move(problem));
    } else if (waiver->is_acceptance()) {
      cell.notes.push_back(fmt::format("{}; accepted: {}", problem.cause, waiver->reason));
    } else {
      problem.message += fmt::format("\n  waived until {}: {}", format_date(waiver->until), waiver->reason);
      problem.fixes.clear();
      problem.origin = waiver->origin;
      verdict.warnings.push_back(std::move(problem));
    }
  }
  // An artifact that is among none of the planned files is still to be built.
  bool pending = false;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& artifact : install.artifacts)
        pending |=
            std::ranges::find(verdict.packages, artifact.name, &Package::name) == verdict.packages.end();
    }
  }
  verdict.status = status_with(standing, pending);
  verdict.waived = all_waived && verdict.status == Status::blocked;
  standing.insert(standing.end(), expiries.problems.begin(), expiries.problems.end());
  verdict.problems = std::move(standing);
}

/// Warns a ready cell of its exemptions that have ended, or that do nothing for it.
void warn_of_leftovers(Cell& cell, Date today, const std::set<Location>& needed) {
  auto& warnings = cell.verdict->warnings;
  for (const auto& [exemptions, noun] :
       {std::pair(&cell.allowed_failures, "allowed"), std::pair(&cell.expected_failures, "expected")}) {
    for (const auto& exemption : *exemptions) {
      if (!exemption.expired(today)) continue;
      warnings.push_back(finding(Kind::expired,
                                 fmt::format("the {} failure ended on {}, so a failure counts again: {}",
                                             noun, format_date(exemption.until), exemption.reason),
                                 "remove it, or give it a new date", {}, exemption.origin));
    }
  }
  for (const auto& constraint : cell.constraints) {
    if (today <= constraint.until) continue;
    warnings.push_back(finding(
        Kind::expired,
        fmt::format("the constraint {} ended on {}, and holds nothing back{}{}", constraint.requirement,
                    format_date(constraint.until), constraint.reason.empty() ? "" : ": ", constraint.reason),
        "remove it, or give it a new date", {}, constraint.origin));
  }
  for (const auto& waiver : cell.waivers) {
    if (waiver.is_acceptance()) continue;
    const auto is_covered = [&](const Finding& warning) { return covers(waiver, warning); };
    const bool used = needed.contains(waiver.origin);
    if (!waiver.subject.empty() && waiver.expired(today) && std::ranges::any_of(warnings, is_covered)) {
      warnings.push_back(expiry_of(waiver));
    } else if (!used || (waiver.subject.empty() && waiver.package.empty())) {
      // A waiver of whole cells is worth narrowing, since it would hide this cell's next problem.
      warnings.push_back(
          finding(Kind::unneeded_waiver, "the waiver is no longer needed here: " + waiver.reason,
                  used ? "narrow its selector" : "remove it, unless other cells need it", {}, waiver.origin));
    }
  }
}

}  // namespace

bool covers(const Exemption& waiver, const Finding& finding) {
  const auto is_named = [&](const std::string& package) { return glob_match(waiver.package, package); };
  return waiver.covers(finding.kind) && excuse_of(finding) != Excuse::never &&
         (waiver.package.empty() || std::ranges::any_of(finding.packages, is_named));
}

const Exemption* waiver_for(const std::vector<Exemption>& waivers, const Finding& finding, Date today) {
  // One that names the kind comes before one for all, and an acceptance before a debt.
  const auto rank = [](const Exemption& waiver) {
    return std::pair(!waiver.subject.empty(), waiver.is_acceptance());
  };
  const Exemption* best = nullptr;
  for (const auto& waiver : waivers) {
    if (!waiver.expired(today) && covers(waiver, finding) && (!best || rank(waiver) > rank(*best)))
      best = &waiver;
  }
  return best;
}

bool runs_in_spite_of(const Cell& cell, const Finding& finding, Date today) {
  const auto* waiver = waiver_for(cell.waivers, finding, today);
  return waiver && !waiver->subject.empty() && excuse_of(finding) == Excuse::runs;
}

void apply_waivers(std::vector<Cell>& cells, Date today) {
  std::set<Location> needed;
  for (auto& cell : cells) {
    std::erase_if(cell.verdict->warnings, [&](const Finding& warning) {
      const auto* waiver = waiver_for(cell.waivers, warning, today);
      if (!waiver || waiver->subject.empty()) return false;
      needed.insert(waiver->origin);
      return true;
    });
    if (cell.is(Status::blocked)) waive_problems(cell, today, needed);
  }
  for (auto& cell : cells) {
    if (cell.is(Status::ready)) warn_of_leftovers(cell, today, needed);
  }
}

void apply_acceptances(Plan& plan, const std::vector<Exemption>& acceptances) {
  const auto acceptance_of = [&](const Finding& found) {
    return waiver_for(acceptances, found, Exemption::k_never);
  };
  std::erase_if(plan.warnings, acceptance_of);
  for (auto& problem : std::exchange(plan.problems, {})) {
    const auto* acceptance = acceptance_of(problem);
    if (acceptance) {
      problem.message += "\n  accepted: " + acceptance->reason;
      problem.fixes.clear();
    }
    (acceptance ? plan.warnings : plan.problems).push_back(std::move(problem));
  }
}

std::vector<std::string> excusable_kinds(bool by_acceptance) {
  std::vector<std::string> names;
  for (const auto& row : kinds()) {
    if (row.excuse != Excuse::never &&
        (by_acceptance || (row.excuse != Excuse::release && row.excuse != Excuse::result)))
      names.push_back(row.name);
  }
  return names;
}

Exemption parse_acceptance(std::string_view text) {
  const auto parts = split(to_lower(text), ':');
  const Location option{"--accept"};
  if (parts.empty() || parts.size() > 2 || !is_valid_name(replace_all(trim(parts.back()), "*", "x")))
    throw InputError(option, fmt::format("'{}' is not KIND or KIND:PACKAGE", text));
  const std::string kind(trim(parts[0]));
  const auto known = excusable_kinds(true);
  if (std::ranges::none_of(known, [&](const auto& name) { return glob_match(kind, name); })) {
    const auto meant = likely_meant(kind, known);
    throw InputError(option, fmt::format("'{}' is no finding that can be accepted", kind),
                     meant ? fmt::format("did you mean {}?", *meant) : "use " + list_in_words(known, "or"));
  }
  return {.subject = kind,
          .reason = "given on the command line",
          .origin = option,
          .package = parts.size() > 1 ? normalize_name(trim(parts[1])) : ""};
}

Finding with_ways_out(Finding problem, bool gates_own) {
  if (!find_kind(problem.kind) || excuse_of(problem) == Excuse::never) return problem;
  const auto package = problem.packages.empty() ? "" : problem.packages.front();
  if (problem.fixes.empty()) problem.fixes.emplace_back("change the requirements, or the Python or platform");
  problem.fixes.push_back(
      gates_own ? fmt::format("if it is by design, --accept {}{}", problem.kind,
                              package.empty() ? "" : ":" + package)
                : fmt::format("`waive` it until a date, or `accept` it if it is by design (check: {}{})",
                              problem.kind, package.empty() ? "" : ", package: " + package));
  return problem;
}

}  // namespace cumatrix::checks
