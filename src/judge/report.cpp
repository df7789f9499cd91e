#include "cumatrix/judge/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "cumatrix/base/text.hpp"

namespace cumatrix::judge {
namespace {

using CellPositions = std::map<std::string, std::size_t>;

template <class T>
void append_new(std::vector<T>& to, const std::vector<T>& from) {
  const std::vector<T> had = to;
  for (const auto& item : from) {
    if (std::find(had.begin(), had.end(), item) == had.end()) to.push_back(item);
  }
}

void add_plan(Report& report, CellPositions& positions, PlanFile file) {
  auto& plan = file.plan;
  if (plan.cells.empty() && plan.left_out.empty()) throw InputError({file.path}, "the plan has no cells");
  auto& revision = report.plan.revision;
  if (revision.differs_from(plan.revision)) {
    throw InputError({file.path},
                     fmt::format("this plan is of commit {}, and an earlier one of {}",
                                 plan.revision.short_commit(), revision.short_commit()),
                     "give only the plans of one run");
  }
  if (!plan.revision.commit.empty())
    revision = {plan.revision.commit, revision.changed || plan.revision.changed};
  for (auto& cell : plan.cells) {
    if (!cell.verdict) {
      throw InputError({file.path}, "this is a list of cells, not a plan",
                       "write it with `cumatrix plan --format json`");
    }
    if (cell.verdict->digest.empty()) cell.verdict->digest = digest_of(cell);
    const auto [found, is_new] = positions.emplace(cell.id, report.cells.size());
    if (is_new) {
      report.cells.push_back({.cell = std::move(cell), .plan_path = file.path});
    } else if (const auto& known = report.cells[found->second];
               known.cell.verdict->digest != cell.verdict->digest) {
      throw InputError({file.path}, fmt::format("{} is planned differently in {}", cell.id, known.plan_path),
                       "give only the plan that the jobs ran");
    }
  }
  if (plan.partial) {
    report.plan.selection += (report.plan.partial ? "; " : "") + plan.selection;
    report.plan.partial = true;
    report.plan.tier_sizes.merge(plan.tier_sizes);
  }
  append_new(report.plan.left_out, plan.left_out);
  append_new(report.plan.problems, plan.problems);
  append_new(report.plan.unknowns, plan.unknowns);
  append_new(report.plan.warnings, plan.warnings);
}

/// Plans of parts of a tier, such as one for each platform, may add up to all of it.
bool has_whole_tiers(const Report& report) {
  auto lacking = report.plan.tier_sizes;
  for (const auto& judged : report.cells) --lacking[judged.cell.entry.tier];
  return report.plan.left_out.empty() &&
         std::ranges::all_of(lacking, [](const auto& tier) { return tier.second <= 0; });
}

/// A damaged file's folders, ID/attempt-N, still say whose it was.
void add_damaged(Report& report, const CellPositions& positions, const ResultFile& file) {
  JudgedAttempt attempt{
      .path = file.path, .outcome = Outcome::damaged, .reasons = {file.path + ": " + file.damage}};
  auto* owner = &report.strays;
  for (const auto& part : split(file.path, '/')) {
    if (const auto found = positions.find(part); found != positions.end())
      owner = &report.cells[found->second].attempts;
    if (part.starts_with("attempt-"))
      attempt.number = static_cast<int>(parse_integer(part.substr(8)).value_or(0));
  }
  // With no number, nothing shows that a later attempt replaced it.
  (attempt.number > 0 ? *owner : report.strays).push_back(std::move(attempt));
}

void add_result(Report& report, const CellPositions& positions, const std::string& path, Result result) {
  if (!result.only_step.empty()) return;
  const auto found = positions.find(result.cell);
  JudgedAttempt attempt{.path = path, .number = result.attempt, .outcome = Outcome::foreign};
  if (found == positions.end()) {
    attempt.reasons = {fmt::format("{} is a result for {}, which is in no plan", path, result.cell)};
    report.strays.push_back(std::move(attempt));
    return;
  }
  auto& judged = report.cells[found->second];
  const auto started = result.started + std::chrono::milliseconds(result.started_millisecond);
  if (result.revision.differs_from(report.plan.revision)) {
    attempt.reasons = {fmt::format("{} is from commit {}, and the plan from {}", path,
                                   result.revision.short_commit(), report.plan.revision.short_commit())};
  } else if (result.digest == judged.cell.verdict->digest) {
    attempt = judge_result(judged.cell, result);
    attempt.result = std::move(result);
    attempt.path = path;
  } else {
    attempt.reasons = {
        fmt::format("{} is from another plan: the cell's files, steps or variables have changed", path)};
  }
  attempt.started = started;
  judged.attempts.push_back(std::move(attempt));
}

Outcome outcome_of(const JudgedCell& judged) {
  const auto& verdict = *judged.cell.verdict;
  if (verdict.waived) return Outcome::waived;
  if (verdict.status == Status::blocked) return Outcome::blocked;
  if (verdict.status == Status::unknown) return Outcome::unknown;
  if (verdict.status == Status::pending) return Outcome::pending;
  if (judged.attempts.empty()) return Outcome::missing;
  const auto last = judged.attempts.back().outcome;
  if (last != Outcome::passed) return last;
  if (judged.result()->stand_in) return Outcome::stand_in;
  return judged.is_flaky() ? Outcome::flaky : Outcome::passed;
}

/// By their start, and where that cannot be told the worse last. A damaged one has only its number, and
/// follows each that has no higher one.
void put_in_order(std::vector<JudgedAttempt>& attempts) {
  for (auto& damaged : attempts) {
    if (damaged.outcome != Outcome::damaged) continue;
    for (const auto& other : attempts) {
      if (other.number <= damaged.number) damaged.started = std::max(damaged.started, other.started);
    }
  }
  std::ranges::stable_sort(attempts, {}, [](const JudgedAttempt& attempt) {
    return std::tuple(attempt.started, attempt.number, attempt.outcome);
  });
}

}  // namespace

std::string_view to_string(Outcome outcome) {
  constexpr std::array k_names = {"passed",   "flaky",      "installed", "allowed",    "waived",
                                  "failed",   "blocked",    "pending",   "missing",    "foreign",
                                  "damaged",  "unfinished", "cancelled", "stale-plan", "bad-runner",
                                  "stand-in", "unknown"};
  return k_names.at(static_cast<std::size_t>(outcome));
}

const Result* JudgedCell::result() const {
  return attempts.empty() || !attempts.back().result ? nullptr : &*attempts.back().result;
}

bool JudgedCell::is_flaky() const {
  const auto any = [&](bool passed) {
    return std::any_of(attempts.begin(), attempts.end(), [&](const JudgedAttempt& attempt) {
      return attempt.outcome != Outcome::foreign && attempt.outcome != Outcome::bad_runner &&
             (attempt.outcome == Outcome::passed) == passed;
    });
  };
  return any(true) && any(false);
}

ExitCode Report::exit_code_of(Outcome outcome) const {
  switch (outcome) {
    case Outcome::passed:
    case Outcome::flaky:
    case Outcome::installed:
    case Outcome::allowed:
    case Outcome::waived: return ExitCode::ok;
    case Outcome::stand_in: return stand_ins_accepted ? ExitCode::ok : ExitCode::unknown;
    case Outcome::bad_runner:
    case Outcome::unknown: return ExitCode::unknown;
    default: return ExitCode::no;
  }
}

bool Report::tested_nothing() const {
  return !cells.empty() && std::ranges::all_of(cells, [](const JudgedCell& judged) {
    return judged.outcome == Outcome::waived || judged.outcome == Outcome::installed;
  });
}

ExitCode Report::exit_code() const {
  if (!strays.empty() || !plan.problems.empty() || tested_nothing()) return ExitCode::no;
  auto code = plan.unknowns.empty() ? ExitCode::ok : ExitCode::unknown;
  for (const auto& judged : cells) {
    const auto own = exit_code_of(judged.outcome);
    if (own == ExitCode::no) return own;
    if (own != ExitCode::ok) code = own;
  }
  return code;
}

Report judge_run(std::vector<PlanFile> plans, std::vector<ResultFile> results, bool accept_stand_ins) {
  Report report{.stand_ins_accepted = accept_stand_ins};
  CellPositions positions;
  const bool sizes_known = std::ranges::all_of(
      plans, [](const PlanFile& file) { return !file.plan.partial || !file.plan.tier_sizes.empty(); });
  for (auto& plan : plans) add_plan(report, positions, std::move(plan));
  if (sizes_known && has_whole_tiers(report)) report.plan.partial = false;
  for (auto& file : results) {
    if (file.result) {
      add_result(report, positions, file.path, std::move(*file.result));
    } else {
      add_damaged(report, positions, file);
    }
  }
  for (auto& judged : report.cells) {
    put_in_order(judged.attempts);
    judged.outcome = outcome_of(judged);
  }
  return report;
}

}  // namespace cumatrix::judge
