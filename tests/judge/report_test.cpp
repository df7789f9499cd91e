#include <gmock/gmock.h>

#include <algorithm>

#include "judge/samples.hpp"

namespace cumatrix::judge {
namespace {

using testing::ElementsAre;

/// "failed 1": the only cell's outcome, and the exit code.
std::string verdict(const Cell& cell, const std::vector<Result>& results) {
  const auto report = report_of({cell}, results);
  return fmt::format("{} {}", to_string(report.cells.at(0).outcome), static_cast<int>(report.exit_code()));
}

CheckResult& passed_tma_check(Result& result) {
  auto& checks = result.steps[0].checks;
  return *std::find_if(checks.begin(), checks.end(), [](const CheckResult& check) {
    return check.id.starts_with("tma.") && check.route == Route::embedded &&
           check.outcome == CheckOutcome::passed;
  });
}

TEST(Judge, OnlyAReadyCellWithItsOwnResultPasses) {
  auto cell = sample_cell(3);
  auto result = pass_of(cell);
  EXPECT_EQ(verdict(cell, {result}), "passed 0");
  EXPECT_EQ(verdict(cell, {}), "missing 1");
  EXPECT_EQ(verdict(blocked(cell), {result}), "blocked 1");
  EXPECT_EQ(verdict(cell, {result, pass_of(sample_cell(4))}), "passed 1");
  result.digest = "other";
  EXPECT_EQ(verdict(cell, {result}), "foreign 1");
  cell.verdict->status = Status::pending;
  EXPECT_EQ(verdict(cell, {}), "pending 1");
  cell.verdict->status = Status::unknown;
  EXPECT_EQ(verdict(cell, {}), "unknown 3");
  EXPECT_EQ(report_of({cell, sample_cell(4)}, {}).exit_code(), ExitCode::no);
  cell.verdict = {.status = Status::blocked, .waived = true};
  EXPECT_EQ(verdict(cell, {}), "waived 1");
}

TEST(Judge, AResultsOwnBadVerdictStands) {
  const auto cell = sample_cell(3);
  auto result = pass_of(cell);
  for (const auto& [outcome, wanted] : {std::pair{RunOutcome::failed, "failed 1"},
                                        {RunOutcome::allowed, "failed 1"},
                                        {RunOutcome::stale_plan, "stale-plan 1"},
                                        {RunOutcome::cancelled, "cancelled 1"},
                                        {RunOutcome::unfinished, "unfinished 1"},
                                        {RunOutcome::bad_runner, "bad-runner 3"},
                                        {RunOutcome::unknown, "unknown 3"}}) {
    result.outcome = outcome;
    EXPECT_EQ(verdict(cell, {result}), wanted);
  }
}

TEST(Judge, APassNeedsItsEvidence) {
  const auto cell = suite_cell("h100");
  const auto after = [&](void (*change)(Result&)) {
    auto result = pass_of(cell);
    change(result);
    return verdict(cell, {result});
  };
  EXPECT_EQ(after([](Result&) {}), "passed 0");
  EXPECT_EQ(after([](Result& r) { r.steps.clear(); }), "failed 1");
  EXPECT_EQ(after([](Result& r) { r.steps[0].outcome = StepOutcome::not_run; }), "failed 1");
  EXPECT_EQ(after([](Result& r) { r.steps[0].checks.clear(); }), "failed 1");
  EXPECT_EQ(after([](Result& r) { passed_tma_check(r).outcome = CheckOutcome::failed; }), "failed 1");
  EXPECT_EQ(after([](Result& r) { passed_tma_check(r).outcome = CheckOutcome::not_applicable; }), "failed 1");
  EXPECT_EQ(after([](Result& r) { r.steps[0].tests = {{"t", TestOutcome::failed}}; }), "failed 1");
  EXPECT_EQ(after([](Result& r) { r.installed["app"] = "2.0"; }), "failed 1");
  EXPECT_EQ(after([](Result& r) { r.installed.clear(); }), "failed 1");
}

TEST(Judge, TheDeclaredGpuDecidesWhichSkipsAreExplained) {
  const auto without_tma = pass_of(suite_cell("l4"));
  EXPECT_EQ(verdict(suite_cell("l4"), {without_tma}), "passed 0");
  EXPECT_EQ(verdict(suite_cell("h100"), {without_tma}), "failed 1");
}

TEST(Judge, TheLastAttemptCounts) {
  const auto cell = sample_cell(3);
  EXPECT_EQ(verdict(cell, {pass_of(cell, 10), failure_of(cell, 9)}), "flaky 0");
  EXPECT_EQ(verdict(cell, {pass_of(cell, 1), pass_of(cell, 2)}), "passed 0");
  EXPECT_EQ(verdict(cell, {failure_of(cell, 2), pass_of(cell, 1)}), "failed 1");
  EXPECT_EQ(verdict(cell, {failure_of(cell, 1), pass_of(cell, 1)}), "failed 1");
  auto of_old_plan = failure_of(cell, 1);
  of_old_plan.digest = "old";
  EXPECT_EQ(verdict(cell, {of_old_plan, pass_of(cell, 2)}), "passed 0");
}

TEST(Judge, AnAllowedFailureCoversItsStepUntilItsDate) {
  auto cell = sample_cell(3);
  auto result = failure_of(cell);
  result.outcome = RunOutcome::allowed;
  for (const auto& [allowed, wanted] : {std::pair{exemption("te*", "2027-01-31"), "allowed 0"},
                                        {exemption("te*", "2027-01-30"), "failed 1"},
                                        {exemption("other", "2027-01-31"), "failed 1"}}) {
    cell.allowed_failures = {allowed};
    EXPECT_EQ(verdict(cell, {result}), wanted);
  }
  cell.allowed_failures = {exemption("", "2027-01-31")};
  EXPECT_EQ(verdict(cell, {}), "missing 1");
}

TEST(Judge, OnlyThePlanCanExpectAFailure) {
  auto cell = suite_cell("h100");
  auto result = pass_of(cell);
  auto& check = passed_tma_check(result);
  result.steps[0].expected_failures = {{check.id, check.route, "says the result"}};
  check.outcome = CheckOutcome::failed;
  EXPECT_EQ(verdict(cell, {result}), "failed 1");
  cell.expected_failures = {exemption(check.id, "2027-01-31")};
  EXPECT_EQ(verdict(cell, {result}), "passed 0");
  EXPECT_THAT(
      report_of({cell}, {result}).cells[0].attempts[0].remarks,
      ElementsAre(check.id + " (embedded) failed as expected: known (until 2027-01-31, rules.yml:30)"));
  cell.expected_failures[0].route = "nvrtc";
  EXPECT_EQ(verdict(cell, {result}), "failed 1");
}

}  // namespace
}  // namespace cumatrix::judge
