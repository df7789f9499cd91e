#include <gmock/gmock.h>

#include "judge/samples.hpp"

// Green means tested: the rules that look for evidence of it.
namespace cumatrix::judge {
namespace {

using testing::StartsWith;

Result new_pass_of(const Cell& cell, int attempt = 1) {
  auto result = pass_of(cell, attempt);
  result.version = "9";
  return result;
}

/// The outcome and reason, which must stay as they are when the stored result is judged again.
std::string ending_of(const Cell& cell, Result result) {
  const auto outcome = judge_result(cell, result).outcome;
  auto stored = result_from_json(result_to_json(result), "result.json");
  EXPECT_EQ(judge_result(cell, stored).outcome, outcome);
  EXPECT_EQ(result_to_json(stored), result_to_json(result));
  return fmt::format("{}: {}", to_string(outcome), result.reason);
}

Result with_tests(const Cell& cell, int ran, int skipped, const std::string& reason = "slow") {
  auto result = new_pass_of(cell);
  result.steps[0].ran_pytest = true;
  result.steps[0].tests.resize(ran, {"a"});
  result.steps[0].tests.resize(ran + skipped, {"b", TestOutcome::skipped, reason});
  return result;
}

TEST(Tested, ATenthOfTheTestsMustRun) {
  auto cell = sample_cell(3);
  EXPECT_EQ(ending_of(cell, with_tests(cell, 2, 18)), "passed: ");
  EXPECT_EQ(ending_of(cell, with_tests(cell, 0, 0)), "failed: test: no test ran: 0 tests skipped");
  auto result = with_tests(cell, 2, 19);
  result.steps[0].tests.back().message = "no display";
  EXPECT_EQ(ending_of(cell, result),
            "failed: test: only 2 of 21 tests ran, and `min_tests` is 10%\ntest:   18 skipped: slow\n"
            "test:   1 skipped: no display");
  auto old = result;
  old.version.clear();
  EXPECT_EQ(ending_of(cell, old), "passed: ");
  result.steps[0].tests.back().outcome = TestOutcome::xfailed;
  EXPECT_EQ(ending_of(cell, result), "passed: ");
}

TEST(Tested, TheRulesCanSetAnotherLeast) {
  auto cell = sample_cell(3);
  cell.steps[0].min_tests = {.percent = 0, .count = 3};
  EXPECT_EQ(ending_of(cell, with_tests(cell, 3, 300)), "passed: ");
  EXPECT_EQ(ending_of(cell, with_tests(cell, 2, 0)),
            "failed: test: only 2 of 2 tests ran, and `min_tests` is 3");
  EXPECT_THAT(ending_of(cell, new_pass_of(cell)), StartsWith("failed: test: no test ran"));
  cell.steps[0].min_tests = {.percent = 0, .count = 0};
  EXPECT_EQ(ending_of(cell, with_tests(cell, 0, 5)), "passed: ");
}

TEST(Tested, NoTestMaySkipForFindingNoGpuInARowThatHasOne) {
  auto cell = sample_cell(3);
  for (const char* reason :
       {"CUDA is not available", "no GPU", "No CUDA GPUs are available",
        "CUDA not available, skipping kernels", "condition: not torch.cuda.is_available()",
        "Found no NVIDIA driver on your system. Please check",
        "cudaErrorNoDevice: no CUDA-capable device is detected", "CUDA isn't available",
        "Torch not compiled with CUDA enabled", "can't run without a GPU", "no GPU in this environment"}) {
    EXPECT_THAT(ending_of(cell, with_tests(cell, 99, 1, reason)),
                StartsWith("failed: test: 1 test found no GPU"))
        << reason;
  }
  for (const char* reason :
       {"needs 2 GPUs", "requires CUDA 13", "no GPU with fp8", "CUDA graphs not available",
        "CUDA not available, or sm < 90", "requires no GPU", "requires Hopper GPU", "not available on CUDA",
        "cannot run on a GPU", "not for GPUs", "test to run without a GPU", ""}) {
    EXPECT_EQ(ending_of(cell, with_tests(cell, 50, 50, reason)), "passed: ") << reason;
  }
  EXPECT_EQ(ending_of(cell, with_tests(cell, 99, 1, "requires CUDA")), "passed: ");
  const auto result = with_tests(cell, 50, 50, "requires a GPU");
  EXPECT_THAT(ending_of(cell, result), StartsWith("failed: test: 50 tests found no GPU"));
  for (const auto change : {+[](Cell& c) { c.declared.gpu.clear(); },
                            +[](Cell& c) { c.steps[0].env = {{"CUDA_VISIBLE_DEVICES", ""}}; },
                            +[](Cell& c) { c.waivers = {{.subject = "gpu-not-found"}}; }}) {
    auto changed = cell;
    change(changed);
    EXPECT_EQ(ending_of(changed, result), "passed: ");
  }
}

TEST(Tested, SomeCommandMustImportEachWheel) {
  auto cell = sample_cell(3);
  cell.steps.push_back({.id = "more", .run = "true"});
  auto result = new_pass_of(cell);
  result.steps[0].imported = {{"app", true}, {"core", false}};
  result.steps.push_back({.id = "more", .outcome = StepOutcome::passed, .imported = {{"app", false}}});
  EXPECT_THAT(ending_of(cell, result), StartsWith("failed: no command imported core, "));
  cell.waivers = {{.subject = "not-imported", .package = "app"}, {.reason = "of whole cells"}};
  EXPECT_THAT(ending_of(cell, result), StartsWith("failed"));
  cell.waivers[0].package = "co*";
  EXPECT_EQ(ending_of(cell, result), "passed: ");
  cell.waivers.clear();
  cell.steps[1] = {.id = "more", .left_out = true};
  EXPECT_EQ(ending_of(cell, result), "passed: ");
  cell.steps[0].installs[0].artifacts = {{"core"}};
  EXPECT_THAT(ending_of(cell, result), StartsWith("failed"));
}

TEST(Tested, AnAllowedFailureIsOfSomethingThatRan) {
  using enum StepFault::Kind;
  auto cell = sample_cell(3);
  cell.allowed_failures = {exemption("", "2027-01-31")};
  const auto with = [&](std::vector<StepFault> faults) {
    auto result = new_pass_of(cell);
    result.steps[0].faults = std::move(faults);
    return ending_of(cell, result);
  };
  EXPECT_THAT(with({{command, "a"}, {junit, "b"}}), StartsWith("allowed"));
  EXPECT_THAT(with({{time_limit, "a"}}), StartsWith("allowed"));
  EXPECT_THAT(with({{junit, "a"}}), StartsWith("failed"));
  for (const auto kind : {install, not_started, full_disk, foreign_import})
    EXPECT_THAT(with({{command, "a"}, {kind, "b"}}), StartsWith("failed"));
  EXPECT_THAT(ending_of(cell, with_tests(cell, 0, 3)), StartsWith("failed"));
}

TEST(Tested, ARunThatOnlyInstallsOrWaivesFails) {
  auto installs = sample_cell(3), waived = blocked(sample_cell(4));
  const auto tests = sample_cell(5);
  installs.steps[0].run.clear();
  waived.verdict->waived = true;
  EXPECT_EQ(ending_of(installs, new_pass_of(installs)), "installed: ");
  EXPECT_EQ(report_of({installs, waived}, {pass_of(installs)}).exit_code(), ExitCode::no);
  EXPECT_EQ(report_of({installs, waived, tests}, {pass_of(installs), pass_of(tests)}).exit_code(),
            ExitCode::ok);
  EXPECT_EQ(judge_run({{"plan.json", {.left_out = {{"id"}}}}}, {}).exit_code(), ExitCode::ok);
}

TEST(Tested, TheCommitsMustAgreeWhereBothAreKnown) {
  const auto cell = sample_cell(3);
  const auto plan_at = [&](const char* commit) {
    return PlanFile{"plan.json", {.cells = {cell}, .revision = {commit}}};
  };
  const auto outcome = [&](const char* planned, const char* ran) {
    auto result = pass_of(cell);
    result.revision = {ran, true};
    return judge_run({plan_at(planned)}, {{"r.json", result}}).cells[0].outcome;
  };
  EXPECT_EQ(outcome("aa", "aa"), Outcome::passed);
  EXPECT_EQ(outcome("aa", ""), Outcome::passed);
  EXPECT_EQ(outcome("", "bb"), Outcome::passed);
  EXPECT_EQ(outcome("aa", "bb"), Outcome::foreign);
  EXPECT_THROW(judge_run({plan_at("aa"), plan_at("bb")}, {}), InputError);
}

TEST(Tested, TheResultThatStartedLastCounts) {
  const auto cell = sample_cell(3);
  auto later = failure_of(cell, 1);
  later.started_millisecond = 1;
  EXPECT_EQ(report_of({cell}, {later, pass_of(cell, 3)}).cells[0].outcome, Outcome::failed);
  later.digest = "other";
  EXPECT_EQ(report_of({cell}, {later, pass_of(cell, 3)}).cells[0].outcome, Outcome::foreign);
  const auto beside_damaged = [&](int number) {
    const ResultFile damaged{.path = fmt::format("{}/attempt-{}/result.json", cell.id, number)};
    return judge_run({{"plan.json", {.cells = {cell}}}}, {damaged, {"r.json", pass_of(cell, 2)}})
        .cells[0]
        .outcome;
  };
  EXPECT_EQ(beside_damaged(1), Outcome::flaky);
  EXPECT_EQ(beside_damaged(2), Outcome::damaged);
}

}  // namespace
}  // namespace cumatrix::judge
