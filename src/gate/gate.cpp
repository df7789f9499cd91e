#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

/// Only the index changes while the gate waits: no wheel gets built, and none of ours is mended.
bool waiting_can_help(const Plan& plan) {
  if (exit_code_of(plan, {.final = true}) == ExitCode::ok) return false;
  const auto is_pending = [](const Cell& cell) { return cell.is(Status::pending); };
  const auto is_upload = [](const Finding& problem) {
    return checks::is(problem, checks::Kind::not_published) || checks::is(problem, checks::Kind::all_waived);
  };
  return std::none_of(plan.cells.begin(), plan.cells.end(), is_pending) &&
         std::all_of(plan.problems.begin(), plan.problems.end(), is_upload);
}

/// A line for each thing that keeps the gate shut.
std::vector<std::string> still_missing(const Plan& plan) {
  std::map<std::string, std::size_t> cells_by_cause;
  for (const auto& cell : plan.cells) {
    if (!cell.verdict->problems.empty() && !cell.verdict->waived)
      ++cells_by_cause[cell.verdict->problems.front().cause];
  }
  std::vector<std::string> lines;
  for (const auto& [cause, count] : cells_by_cause)
    lines.push_back(fmt::format("{} ({})", cause, count_of(count, "cell")));
  for (const auto* findings : {&plan.problems, &plan.unknowns}) {
    for (const auto& finding : *findings) lines.push_back(finding.cause);
  }
  return lines;
}

/// A waiver excuses a cell beside others that were checked. With none of those, Go would rest on nothing.
void refuse_if_all_waived(Plan& plan) {
  for (const auto kind : {CellKind::matrix, CellKind::gate}) {
    std::vector<bool> waived;
    for (const auto& cell : plan.cells) {
      if (cell.entry.kind == kind) waived.push_back(cell.verdict->waived);
    }
    if (waived.empty() || std::ranges::count(waived, false) > 0) continue;
    plan.problems.push_back(
        checks::finding(checks::Kind::all_waived,
                        fmt::format("every cell of the {} is waived, so nothing shows that any can install",
                                    kind == CellKind::matrix ? "matrix" : "gate's own"),
                        "mend at least one of them"));
  }
}

/// Gives each cell the acceptances that it lacks, and returns those of the release as a whole, which no
/// selector can match.
std::vector<Exemption> spread_acceptances(const config::Project& project, const Options& options,
                                          Plan& listed) {
  auto of_release = options.accepted;
  for (const auto& [guard, exemption] : project.rules.waivers) {
    if (!exemption.is_acceptance()) continue;
    if (guard.when.empty() && guard.unless.empty()) of_release.push_back(exemption);
    for (auto& cell : listed.cells) {
      if (cell.entry.kind == CellKind::gate &&
          rules::Facts(project.rules, project.versions, cell).allows(guard))
        cell.waivers.push_back(exemption);
    }
  }
  for (auto& cell : listed.cells)
    cell.waivers.insert(cell.waivers.end(), options.accepted.begin(), options.accepted.end());
  return of_release;
}

}  // namespace

Plan decide(plan::Planner& planner, const Options& options) {
  Plan listed = list_cells(planner, options);
  const auto acceptances = spread_acceptances(planner.project(), options, listed);
  std::optional<ReleaseCheck> release;
  if (planner.release()) {
    const auto index = listed.cells.empty() ? IndexRef{} : listed.cells.back().default_index;
    release.emplace(planner, options, planner.options().addresses.apply(index, {}));
  }
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + options.patience;
  Plan planned;
  for (std::vector<std::string> shown;;) {
    Plan earlier = std::exchange(planned, listed);
    // Also before the first round: a gate never trusts a cached page.
    planner.expire();
    planner.resolve(planned);
    planned.command = "gate";
    if (release) release->add_to(planned);
    checks::apply_acceptances(planned, acceptances);
    refuse_if_all_waived(planned);
    const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(deadline - Clock::now());
    // A round that was cut short knows less than the one before it.
    if (left <= -k_time_for_last_round && earlier.command == "gate" &&
        exit_code_of(planned, {.final = true}) == ExitCode::unknown)
      planned = std::move(earlier);
    if (left.count() <= 0 || !waiting_can_help(planned)) break;
    if (auto missing = still_missing(planned); options.on_waiting && missing != shown) {
      options.on_waiting(fmt::format("Waiting up to {} more, because\n  {}\n", format_duration(left),
                                     join(missing, "\n  ")));
      shown = std::move(missing);
    }
    if (!sleep_for(std::min(options.interval, left))) break;
  }
  planner.offer_fixes(planned);
  return planned;
}

}  // namespace cumatrix::gate
