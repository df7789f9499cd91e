#include "cumatrix/judge/attempt.hpp"

#include <gmock/gmock.h>

#include "judge/samples.hpp"

namespace cumatrix::judge {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using Kind = StepFault::Kind;

/// "OUTCOME: REASON" as `run` stores it, once `report` has come to the same from the stored file.
std::string judged(const Cell& cell, Result result) {
  const auto by_run = judge_result(cell, result);
  auto stored = result_from_json(result_to_json(result), "result.json");
  const auto by_report = judge_result(cell, stored);
  EXPECT_EQ(by_report.outcome, by_run.outcome);
  EXPECT_EQ(by_report.reasons, by_run.reasons);
  EXPECT_EQ(result_to_json(stored), result_to_json(result));
  return fmt::format("{}: {}", to_string(by_run.outcome), result.reason);
}

TEST(Rules, ACommonErrorDoesNotHideARareOne) {
  const auto cell = sample_cell(1);
  auto result = pass_of(cell);
  const auto fails = [&](const std::string& name, const std::string& message) {
    result.steps[0].tests.push_back({.name = name, .outcome = TestOutcome::failed, .message = message});
  };
  for (int i = 0; i < 20; ++i) {
    fails(fmt::format("t::a[{}]", i), "out of memory");
    fails(fmt::format("t::b[{}]", i), fmt::format("{}.5 at {:#x} is not 0", i, 250 + i));
  }
  fails("t::c", "illegal address");
  EXPECT_THAT(judge_result(cell, result).reasons, ElementsAre(R"(step test: failed
  41 of 41 tests failed
  t::a[0] failed: out of memory
    and 19 more tests with this error
  t::b[0] failed: 0.5 at 0xfa is not 0
    and 19 more tests with this error, numbers aside
  t::c failed: illegal address)"));
  for (char letter = 'p'; letter <= 'z'; ++letter) fails({letter}, {letter});
  EXPECT_THAT(judge_result(cell, result).reasons, ElementsAre(EndsWith("\n  t failed: t\n  and 6 more")));
}

TEST(Rules, TheRulesCanRequireWhoBuildsTensorMaps) {
  const auto with = [](const std::string& required, const std::string& noted) {
    auto cell = suite_cell("h100");
    cell.tma_builder = required;
    auto result = pass_of(cell);
    *std::ranges::find(result.steps[0].checks, "tma.core", &CheckResult::id) = {
        .id = "tma.core", .route = Route::python, .notes = {{"descriptors built by", noted}}};
    return judged(cell, result);
  };
  const std::string driver = "cuda-core through the driver: 40";
  const std::string both = "cuda-core through CCCL: 150; " + driver;
  EXPECT_EQ(with("", driver), "passed: ");
  EXPECT_EQ(with("cccl", both), "passed: ");
  EXPECT_EQ(with("driver", driver), "passed: ");
  EXPECT_EQ(with("cccl", driver),
            "failed: test: `tma_builder` is cccl, but tma.core's descriptors were built by " + driver);
  EXPECT_THAT(with("driver", both), testing::StartsWith("failed: "));
}

TEST(Rules, ARequiredBuilderIsNotLiftedForWantOfNvrtc) {
  const auto with = [](const std::string& gpu, const std::string& core) {
    auto cell = suite_cell(gpu);
    cell.tma_builder = "cccl";
    cell.steps[0].packages = {{"cuda-bindings", "13.0.3"}, {"cuda-core", core}};
    auto result = pass_of(cell);
    for (auto& check : result.steps[0].checks) {
      if (check.route == Route::python && !check.id.starts_with("tma.")) check.outcome = CheckOutcome::passed;
    }
    return judged(cell, result);
  };
  EXPECT_EQ(
      with("h100", "1.0.0"),
      "failed: `tma_builder` is cccl, but tma.core could not check it: the cell has no nvidia-cuda-nvrtc");
  EXPECT_EQ(with("h100", "0.6.0"), "passed: ");
  EXPECT_EQ(with("l4", "1.0.0"), "passed: ");
}

TEST(Rules, AResultOwesTheChecksOfItsOwnEdition) {
  const auto cell = suite_cell("h100");
  auto result = pass_of(cell);
  std::erase_if(result.steps[0].checks, [](const CheckResult& check) {
    return std::ranges::find(catalogue(), check.id, &CatalogueEntry::id)->needs.since > 1;
  });
  EXPECT_THAT(judged(cell, result), testing::HasSubstr("skipped: it has no result"));
  result.edition = 1;
  EXPECT_THAT(result_to_json(result), testing::Not(testing::HasSubstr("edition")));
  EXPECT_EQ(judged(cell, result), "passed: ");
}

TEST(Rules, AResultOfTheFirstReleaseOwesNothingForItsMachine) {
  auto cell = suite_cell("h100");
  cell.declared.driver = "latest";
  cell.declared.driver_cuda = 12090;
  auto result = pass_of(cell);
  result.machine = {.sm = 90, .driver_cuda = 13000};
  EXPECT_THAT(judged(cell, result), testing::HasSubstr("(embedded) skipped"));
  result.edition = 1;
  EXPECT_EQ(judged(cell, result), "passed: ");
}

TEST(Rules, TheFactsFailAStepThatCameToItsEnd) {
  auto cell = sample_cell(3);
  cell.steps[0].junit = {"junit.xml"};
  cell.verdict->packages[0].source = "main";
  const auto after = [&](void (*change)(StepResult&)) {
    auto result = pass_of(cell);
    result.steps[0].tests = {{"a"}};
    change(result.steps[0]);
    return judged(cell, result);
  };
  EXPECT_EQ(after([](StepResult&) {}), "passed: ");
  EXPECT_EQ(after([](StepResult& s) { s.tests.push_back({"b", TestOutcome::failed}); }),
            "failed: test: 1 of 2 tests failed");
  EXPECT_EQ(after([](StepResult& s) { s.tests[0].outcome = TestOutcome::skipped; }),
            "failed: test: no test ran: 1 test skipped");
  EXPECT_EQ(after([](StepResult& s) { s.tests.clear(); }), "failed: test: no test ran: 0 tests skipped");
  EXPECT_EQ(after([](StepResult& s) {
              s.tests.clear();
              s.faults = {{Kind::install, "uv exited with 2"}};
            }),
            "failed: test: uv exited with 2");
  EXPECT_THAT(after([](StepResult& s) { s.changed = {{"a", "2"}, {"b", ""}}; }),
              EndsWith("does not say 'unplanned': a 2, b removed"));
  EXPECT_EQ(after([](StepResult& s) { s.unplanned = {{"app", "2"}}; }),
            "failed: test: the command replaced or removed app, a wheel under test");
}

TEST(Rules, OnlyAnUnplannedStepMayChangeWhatIsInstalled) {
  auto cell = sample_cell(3);
  auto result = pass_of(cell);
  result.steps[0].unplanned = result.installed = {{"app", "2"}};
  EXPECT_EQ(judged(cell, result), "failed: app 1.0 is planned, and 2 is installed");
  cell.steps[0].unplanned = "it builds its own";
  EXPECT_EQ(judged(cell, result), "passed: ");
}

TEST(Rules, ALongListOfChecksIsCutAndATimeLimitStandsAlone) {
  const auto cell = suite_cell("h100");
  auto result = pass_of(cell);
  result.steps[0].checks.resize(1);
  EXPECT_THAT(judged(cell, result), EndsWith(" more checks"));
  result.steps[0].outcome = StepOutcome::timed_out;
  result.steps[0].faults = {{Kind::time_limit, "stopped"}};
  EXPECT_EQ(judged(cell, result), "failed: test: stopped");
}

TEST(Rules, AnAllowedFailureDoesNotCoverWhatEndedTheCell) {
  auto cell = sample_cell(3);
  cell.allowed_failures = {exemption("", "2027-01-31")};
  auto result = pass_of(cell);
  result.steps[0].faults = {{Kind::command, "exit 1"}};
  EXPECT_EQ(judged(cell, result), "allowed: test: exit 1");
  result.steps[0].faults[0].kind = Kind::halt;
  EXPECT_EQ(judged(cell, result), "failed: test: exit 1");
}

TEST(Rules, TheStepsBeforeACancellationAreJudged) {
  auto cell = sample_cell(3);
  cell.steps.push_back({.id = "later"});
  auto result = pass_of(cell);
  result.outcome = RunOutcome::cancelled;
  result.steps[0].faults = {{Kind::command, "exit 1"}};
  result.steps.push_back({.id = "later", .outcome = StepOutcome::cancelled});
  EXPECT_EQ(judge_result(cell, result).outcome, Outcome::cancelled);
  EXPECT_EQ(result.steps[0].outcome, StepOutcome::failed);
}

TEST(Rules, AResultOfTheFirstReleaseKeepsItsReason) {
  const auto cell = sample_cell(3);
  auto result = failure_of(cell);
  result.steps[0].reason = "the command exited with 1\n1 of 1 test failed";
  result.steps[0].tests = {{"a", TestOutcome::failed, "boom"}};
  EXPECT_THAT(
      judge_result(cell, result).reasons,
      ElementsAre("step test: failed\n  1 of 1 test failed\n  the command exited with 1\n  a failed: boom"));
}

}  // namespace
}  // namespace cumatrix::judge
