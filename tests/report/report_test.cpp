#include "cumatrix/report/emit.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "judge/samples.hpp"

namespace cumatrix::report {
namespace {

using namespace judge;
using testing::EndsWith;
using testing::HasSubstr;

TEST(Report, AStandInCountsOnlyOnRequest) {
  auto result = pass_of(suite_cell("l4"));
  result.stand_in = suite_cell("l4").declared;
  auto report = report_of({suite_cell("h100")}, {result});
  EXPECT_EQ(report.exit_code(), ExitCode::unknown);
  report.stand_ins_accepted = true;
  EXPECT_EQ(report.exit_code(), ExitCode::ok);
  EXPECT_THAT(write_report(report, Format::table),
              EndsWith("  l4 stood in for the cell's h100\n\nPassed: 1 cell (1 stand-in)\n"));
}

TEST(Report, ARowWithNoCudaTakesNoGpusTime) {
  auto laptop = sample_cell(4);
  laptop.declared = {};
  const auto report = report_of({sample_cell(3), laptop}, {pass_of(sample_cell(3)), pass_of(laptop)});
  EXPECT_THAT(write_report(report, Format::table), testing::ContainsRegex("\n  l4 .*50%\n  none .*50%\n"));
}

TEST(Report, MergesPlansThatAgree) {
  const Plan first{.cells = {sample_cell(3)}};
  Plan second{.selection = "--cell c", .partial = true, .cells = {sample_cell(3), sample_cell(4)}};
  EXPECT_THAT(
      write_report(judge_run({{"a", first}, {"b", second}}, {}), Format::table),
      EndsWith("Partial: the plan was narrowed by --cell c.\nFailed (partial): 2 cells (2 missing)\n"));
  second.cells[0].verdict->digest = "other";
  EXPECT_THAT(
      [&] { judge_run({{"a", first}, {"b", second}}, {}); },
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
  tests  why
  1      no GL
           a

What unplanned steps installed
  step  package  version  cells
  test  cupy     14.0     1

Runner time: 4 min 0 s
  part              time        share
  step test         1 min 30 s  38%
  earlier attempts  1 min 0 s   25%
  installs          45 s        19%
  set-up            45 s        19%

matrix.yml:3: warning: Python 3.12, CUDA 13.0.2, linux-64
  pr-linux-c3 ran 0 tests in step test, under half of the 1 that other cells ran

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
  reproduce: cumatrix run --plan plan.json --cell pr-linux-c4 --results results --step test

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
