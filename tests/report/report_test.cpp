#include "cumatrix/report/report.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/catalogue.hpp"
#include "report/samples.hpp"

namespace cumatrix::report {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

/// What an honest, passing run of the cell writes.
Result pass_of(const Cell& cell, int attempt = 1) {
  Result result{
      .cell = cell.id,
      .digest = "digest",
      .attempt = attempt,
      .outcome = RunOutcome::passed,
      .started = *parse_timestamp("2027-01-31T23:00:00Z"),
      .seconds = 60,
      .installer = "uv",
      .installed = {{"app", "1.0.0"}},
      .steps = {{.id = "test", .outcome = StepOutcome::passed, .seconds = 45, .install_seconds = 15}}};
  if (!cell.steps[0].suite) return result;
  for (const auto& expected : expectations(Stack::promised(cell.declared, {}))) {
    result.steps[0].checks.push_back(
        {expected.id, expected.route,
         expected.must_run() ? CheckOutcome::passed : CheckOutcome::not_applicable, expected.excuse});
  }
  return result;
}

Result failure_of(const Cell& cell, int attempt = 1) {
  auto result = pass_of(cell, attempt);
  result.outcome = RunOutcome::failed;
  result.steps[0].outcome = StepOutcome::failed;
  result.steps[0].reason = "pytest exited with 1";
  return result;
}

Report report_of(const std::vector<Cell>& cells, const std::vector<Result>& results) {
  std::vector<ResultFile> files;
  for (const auto& result : results) files.push_back({.path = "r.json", .result = result});
  return judge({{"plan.json", {.command = "plan", .cells = cells}}}, files);
}

/// "failed 1": the only cell's outcome, and the exit code.
std::string verdict(const Cell& cell, const std::vector<Result>& results) {
  const auto report = report_of({cell}, results);
  return fmt::format("{} {}", to_string(report.cells.at(0).outcome), static_cast<int>(report.exit_code()));
}

Cell suite_cell(const std::string& gpu) {
  auto cell = sample_cell(3);
  cell.entry.row.set("GPU", gpu);
  cell.declared = Declared::of(cell.entry, HardwareFacts::built_in());
  cell.steps[0].suite = true;
  return cell;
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
  EXPECT_EQ(verdict(cell, {}), "waived 0");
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

TEST(Judge, AStandInCountsOnlyOnRequest) {
  auto result = pass_of(suite_cell("l4"));
  result.stand_in = suite_cell("l4").declared;
  auto report = report_of({suite_cell("h100")}, {result});
  EXPECT_EQ(report.exit_code(), ExitCode::unknown);
  report.stand_ins_accepted = true;
  EXPECT_EQ(report.exit_code(), ExitCode::ok);
  EXPECT_THAT(write_report(report, Format::table),
              EndsWith("  l4 stood in for the cell's h100\n\nPassed: 1 cell (1 stand-in)\n"));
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

TEST(Judge, MergesPlansThatAgree) {
  const Plan first{.cells = {sample_cell(3)}};
  Plan second{.selection = "--cell c", .partial = true, .cells = {sample_cell(3), sample_cell(4)}};
  EXPECT_THAT(
      write_report(judge({{"a", first}, {"b", second}}, {}), Format::table),
      EndsWith("Partial: the plan was narrowed by --cell c.\nFailed (partial): 2 cells (2 missing)\n"));
  second.cells[0].verdict->digest = "other";
  EXPECT_THAT(
      [&] { judge({{"a", first}, {"b", second}}, {}); },
      testing::ThrowsMessage<InputError>(testing::StrEq(
          "b: error: pr-linux-c3 is planned differently in a\n  fix: give only the plan that the jobs ran")));
}

TEST(ReportTable, SaysWhatFailedWhatWasSkippedAndWhereTheTimeWent) {
  const std::vector cells = {sample_cell(3), sample_cell(4, "3.13"), sample_cell(5, "3.14"),
                             sample_cell(6, "3.15")};
  std::vector results = {failure_of(cells[0]), pass_of(cells[0], 2), failure_of(cells[1]), pass_of(cells[2])};
  results[1].steps[0].tests = {{"a", TestOutcome::skipped, "no GL"}, {"b", TestOutcome::skipped}};
  results[2].steps[0].output = "collecting\n\033[31mboom\033[0m\n";
  results[3].steps[0].tests = {{"a", TestOutcome::skipped, "no GL"}, {"b"}};
  results[3].steps[0].unplanned = {{"cupy", "14.0"}};
  EXPECT_EQ(write_report(report_of(cells, results), Format::table), R"(pr, linux-64
  status   id  Python  CUDA    GPU  time       tests
  flaky    c3  3.12    13.0.2  l4   1 min 0 s  2 skipped
  failed   c4  3.13    13.0.2  l4   1 min 0 s
  passed   c5  3.14    13.0.2  l4   1 min 0 s  1 passed, 1 skipped
  missing  c6  3.15    13.0.2  l4

Tests skipped in every cell that has them
  test  cells  why
  a     2      no GL

What unplanned steps installed
  step  package  version  cells
  test  cupy     14.0     1

GPU time: 4 min 0 s
  part              time        share
  step test         1 min 30 s  38%
  earlier attempts  1 min 0 s   25%
  installs          45 s        19%
  set-up            45 s        19%

matrix.yml:3: flaky: Python 3.12, CUDA 13.0.2, linux-64
  pr-linux-c3
  attempt 1: failed
    step test: failed
      pytest exited with 1
  attempt 2: passed

matrix.yml:4: failed: Python 3.13, CUDA 13.0.2, linux-64
  pr-linux-c4
  step test: failed
    pytest exited with 1
    | collecting
    | boom

matrix.yml:6: missing: Python 3.15, CUDA 13.0.2, linux-64
  pr-linux-c6
  no result: its job did not run, or its result was not collected

Failed: 4 cells (1 passed, 1 flaky, 1 failed, 1 missing)
)");
}

/// The report's line on what the failures share, in a grid of 12 cells of which those that match fail.
std::string shared_when(bool (*fails)(const Cell&)) {
  std::vector<Cell> cells;
  std::vector<Result> results;
  for (const Os os : {Os::linux, Os::windows}) {
    for (const auto* cuda : {"12.9.1", "13.0.2"}) {
      for (const auto* python : {"3.12", "3.13", "3.14"}) {
        auto& cell = cells.emplace_back(sample_cell(static_cast<int>(cells.size()), python, cuda, os));
        if (cells.size() % 5 == 1) cell.verdict->packages[0].version = "2.0";
        results.push_back(fails(cell) ? failure_of(cell) : pass_of(cell));
        results.back().installed["app"] = cell.verdict->packages[0].version;
      }
    }
  }
  const auto lines = split(write_report(report_of(cells, results), Format::table), '\n');
  return lines.at(lines.size() - 3);
}

TEST(SharedTraits, AreTheFewestThatSetTheFailuresApart) {
  EXPECT_EQ(
      shared_when([](const Cell& c) { return c.entry.os == Os::windows && c.declared.cuda == "12.9.1"; }),
      "What the failures share: all 3 are CUDA 12.9 on Windows; 0 of 9 others.");
  EXPECT_EQ(shared_when([](const Cell& c) { return c.target.python.minor == 14; }),
            "What the failures share: all 4 are Python 3.14; 0 of 8 others.");
  EXPECT_EQ(shared_when([](const Cell& c) { return c.verdict->packages[0].version == "2.0"; }),
            "What the failures share: all 3 are with app 2.0; 0 of 9 others.");
  EXPECT_EQ(shared_when([](const Cell& c) { return c.entry.origin.line == 1 || c.entry.origin.line == 11; }),
            "");
}

TEST(Junit, FailsOnlyWhatFailsTheReport) {
  std::vector cells = {sample_cell(3), sample_cell(4)};
  cells[0].allowed_failures = {exemption("", "2027-01-31")};
  auto result = pass_of(cells[0]);
  result.steps[0].tests = {{"a<b>", TestOutcome::failed, "\"x\" & \x01", 0.5}};
  const auto junit = write_report(report_of(cells, {result}), Format::junit);
  EXPECT_THAT(junit,
              HasSubstr(R"(<testsuites name="cumatrix" tests="3" failures="1" errors="0" skipped="2">)"));
  EXPECT_THAT(
      junit,
      HasSubstr(R"(<testcase classname="pr-linux-c3/test" name="a&lt;b&gt;" time="0.500">)"
                R"(<skipped message="&quot;x&quot; &amp; ?">&quot;x&quot; &amp; ?</skipped></testcase>)"));
}

}  // namespace
}  // namespace cumatrix::report
