#include "suite/supervisor.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "suite/output.hpp"
#include "suite/watchdog.hpp"
#include "suite/worker.hpp"

namespace cumatrix::suite {
namespace {

using End = ProcessResult::End;

const Task k_embedded_load{"tma.load", Route::embedded};
const Task k_nvrtc_load{"tma.load", Route::nvrtc};

std::string passing_lines(const Task& task) {
  return started_line(task) + report_line({.checks = {{task.id, task.route}}});
}

/// Supervises workers that end as given, one after another.
class Supervision : public testing::Test {
protected:
  SuiteReport run(const std::vector<ProcessResult>& workers) {
    return supervise({.only = {"tma.load"}, .seed = 7}, [&](const std::vector<std::string>& done) {
      told_done.push_back(done);
      return workers.at(told_done.size() - 1);
    });
  }

  std::vector<std::vector<std::string>> told_done;
};

TEST_F(Supervision, OrdersResultsAndIgnoresChatter) {
  const SuiteReport report = run(
      {{.out = "a library says: " + passing_lines(k_nvrtc_load) + "more" + passing_lines(k_embedded_load)}});
  EXPECT_EQ(report.checks,
            (std::vector<CheckResult>{{"tma.load", Route::embedded}, {"tma.load", Route::nvrtc}}));
  EXPECT_EQ(report.exit_code(), ExitCode::ok);
}

TEST_F(Supervision, ACrashCostsOneCheck) {
  const std::string cut_off = passing_lines(k_embedded_load).substr(0, 50);
  const SuiteReport report =
      run({{End::signalled, 11, cut_off, "last words\n"}, {.out = passing_lines(k_nvrtc_load)}});
  EXPECT_EQ(told_done.back(), std::vector<std::string>{"tma.load/embedded"});
  EXPECT_EQ(report.checks.at(0).reason, "its process was ended by signal 11: last words");
  EXPECT_THAT(report.checks.at(0).replay, testing::EndsWith(" --only tma.load --route embedded --seed 7"));
  EXPECT_EQ(report.checks.at(1).outcome, CheckOutcome::passed);
  EXPECT_EQ(report.exit_code(), ExitCode::no);
}

TEST_F(Supervision, AWorkerThatLeavesQuietlyPassesNothing) {
  const SuiteReport report =
      run({{.out = started_line(k_embedded_load)}, {End::timed_out, 0, started_line(k_nvrtc_load)}});
  EXPECT_EQ(report.checks.at(0).reason, "its process exited with 0");
  EXPECT_EQ(report.checks.at(1).reason, "its process ran out of time");
}

TEST_F(Supervision, ADeathBeforeAnyCheckIsTheRunnersFault) {
  const SuiteReport report = run({{End::signalled, 11}});
  EXPECT_EQ(report.bad_runner,
            "before any check began, the process that opens the GPU was ended by signal 11");
  EXPECT_EQ(report.exit_code(), ExitCode::unknown);
}

TEST_F(Supervision, ABadRunnerEndsTheRunAndBlamesNoCheck) {
  const SuiteReport report =
      run({{.out = started_line(k_embedded_load) + report_line({.bad_runner = "an L4"})}});
  EXPECT_EQ(render_table(report), "bad runner: an L4\n");
}

TEST(SuiteWatchdog, BarksOnlyIfItOutlivesItsPatience) {
  std::promise<void> barked;
  const Watchdog impatient(std::chrono::milliseconds(1), [&] { barked.set_value(); });
  EXPECT_EQ(barked.get_future().wait_for(std::chrono::seconds(30)), std::future_status::ready);

  std::atomic<bool> heard = false;
  std::optional<Watchdog> patient(std::in_place, std::chrono::hours(1), [&] { heard = true; });
  patient.reset();
  EXPECT_FALSE(heard);
}

TEST(SuiteChecks, CodeAndCatalogueAgree) {
  std::vector<std::string> listed;
  for (const Task& task : Options().tasks()) {
    if (listed.empty() || listed.back() != task.id) listed.push_back(task.id);
  }
  std::vector<std::string> written;
  for (const auto& family : {stack_checks(), memory_checks(), launch_checks(), tma_checks()}) {
    for (const Check& check : family) written.emplace_back(check.id);
  }
  EXPECT_THAT(written, testing::UnorderedElementsAreArray(listed));
}

TEST(SuiteOptions, SurviveTheWayToAnotherProcess) {
  const std::vector<std::string> words{
      "--only",   "tma.sweep", "--route",   "nvrtc",      "--seed",
      "9",        "--case",    "4",         "--budget",   "1500ms",
      "--faults", "--corrupt", "tma.sweep", "--declared", R"({"os":"linux","arch":"amd64","sm":90})"};
  EXPECT_EQ(parse_options(words).arguments(), words);
}

SuiteReport mixed_report() {
  return {.seed = 1,
          .machine = Machine{.gpu = "NVIDIA H100", .sm = 90, .driver = "580.65.06", .driver_cuda = 13000},
          .libraries = {{"nvrtc", "/cell/libnvrtc.so.13"}},
          .checks = {{"memory.peers", Route::driver, CheckOutcome::not_applicable, "needs 2 GPUs"},
                     {.id = "tma.sweep",
                      .route = Route::embedded,
                      .cases = 300'000,
                      .seconds = 0.1,
                      .figures = {{"verified", 3e6, "cases/s"}}},
                     {"tma.sweep", Route::nvrtc, CheckOutcome::failed, "case 3: a < b\nbyte 1",
                      "suite --case 3", 512}},
          .seconds = 1.5};
}

TEST(SuiteOutput, Table) {
  EXPECT_EQ(render_table(mixed_report()), R"(NVIDIA H100 (sm_90), driver 580.65.06 for CUDA 13.0, seed 1
nvrtc: /cell/libnvrtc.so.13

check                    driver   embedded nvrtc          cases  seconds
memory.peers             n/a                                        0.00
tma.sweep                         ok       FAILED       300,512     0.10

tma.sweep (embedded): verified 3,000,000 cases/s

n/a: memory.peers: needs 2 GPUs

tma.sweep (nvrtc) failed:
  case 3: a < b
  byte 1
  replay: suite --case 3

1 passed, 1 failed, 0 skipped, 1 not applicable; 300,000 random TMA cases; 1.50 s
)");
}

TEST(SuiteOutput, Junit) {
  EXPECT_EQ(render_junit(mixed_report()), R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="cumatrix-suite" tests="3" failures="1" errors="0" skipped="1" time="1.500">
  <testcase classname="driver" name="memory.peers" time="0.000"><skipped message="needs 2 GPUs">needs 2 GPUs</skipped></testcase>
  <testcase classname="embedded" name="tma.sweep" time="0.100"/>
  <testcase classname="nvrtc" name="tma.sweep" time="0.000"><failure message="case 3: a &lt; b">case 3: a &lt; b&#10;byte 1&#10;replay: suite --case 3</failure></testcase>
</testsuite>
)");
}

TEST(SuiteOutput, JsonReadsBack) {
  EXPECT_EQ(parse_suite_report(to_json(mixed_report()), "report"), mixed_report());
}

}  // namespace
}  // namespace cumatrix::suite
