#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "run/cell_run.hpp"
#include "run/environment/inherited.hpp"
#include "run/environment/packages.hpp"
#include "run/environment/provenance.hpp"
#include "run/halt.hpp"
#include "run/steps/checkout.hpp"
#include "run/steps/command_guard.hpp"
#include "run/steps/failure.hpp"
#include "run/steps/junit_files.hpp"
#include "run/steps/sanitizer.hpp"
#include "run/steps/suite.hpp"
#include "run/steps/watch.hpp"

namespace cumatrix::run {
namespace {

using Fault = StepFault::Kind;

void record_time_out(const Step& step, StepResult& result) {
  result.outcome = StepOutcome::timed_out;
  result.faults.push_back({Fault::time_limit, "it was stopped at its time limit of " +
                                                  format_duration(std::chrono::seconds(step.time_limit))});
}

void run_command(CellRun& run, const Step& step, StepResult& result) {
  const auto bash = find_bash();
  if (!bash) throw Halt(RunOutcome::bad_runner, "there is no bash to run the steps in");
  run.space.heading(fmt::format("{}: {}", step.id, split(trim(step.run), '\n').front()));
  fetch_checkout(run, step);
  auto variables = variables_for(run, step);
  guard_command(run, variables);
  if (run.installer && !step.unplanned.empty() && !run.python.packages.contains("pip")) {
    run.space.stream(
        {.arguments = {run.python.executable.string(), "-I", "-m", "ensurepip", "--default-pip"}});
  }
  const JunitFiles junit(run, step, folder_of(run, step));
  const Watch watch(run, variables);

  const Path script = run.space.folder() / "step.sh";
  write_file(script, step.run + "\n");
  Command command{
      .arguments = {bash->string(), "--noprofile", "--norc", "-e", "-o", "pipefail", script.generic_string()},
      .directory = folder_of(run, step),
      .environment = variables};
  const SanitizedCommand sanitized(run, step, command);
  if (!sanitized.obstacle().empty()) return record_faults(result, Fault::not_started, {sanitized.obstacle()});

  const auto process = run.space.stream(command);

  if (process.end == ProcessResult::End::timed_out) {
    record_time_out(step, result);
  } else if (!process.succeeded()) {
    result.faults.push_back(fault_of(process));
  }
  if (!process.succeeded()) result.output = process.out;
  sanitized.record(result);
  junit.collect(result);
  if (step.junit.empty()) watch.record_tests(run.secrets, result);
  watch.record_imports(step, result);
  note_full_disk(result);
  (step.unplanned.empty() ? result.changed : result.unplanned) = take_changes(run);
}

/// A wheel that comes after the cell's last command is still owed an import.
void note_wheels(const CellRun& run, const Step& step, StepResult& result) {
  const auto is_ours = [](const Package& package) { return !package.source.empty(); };
  const auto has_command = [](const Step& one) { return !trim(one.run).empty(); };
  if (std::ranges::none_of(step.packages, is_ours) || std::ranges::none_of(run.cell.steps, has_command))
    return;
  Environment unused;
  Watch(run, unused).record_imports(step, result);
}

/// The time limit leaves out the install: one that was cut short would spoil the later steps.
void test_step(CellRun& run, const Step& step, StepResult& result) {
  if (run.options.visit && step.id == run.options.only_step) {
    run.space.close_heading();
    auto variables = variables_for(run, step);
    guard_command(run, variables);
    return run.options.visit({.directory = step.dir, .environment = variables});
  }
  run.space.limit_time(step.time_limit);
  if (step.suite) {
    const Stopwatch clock;
    run_suite(run, step, result);
    result.suite_seconds = clock.seconds();
  }
  if (run.space.is_out_of_time()) {
    record_time_out(step, result);
  } else if (!trim(step.run).empty()) {
    run_command(run, step, result);
  } else {
    note_wheels(run, step, result);
  }
  run.space.limit_time(0);
}

}  // namespace

void run_step(CellRun& run, const Step& step, StepResult& result) {
  record_faults(result, Fault::install, install_step(run, step, result));
  if (result.faults.empty()) check_unhashed_files(run, step);
  require_variables(run, step, result);
  // Tests of an environment that is not the planned one would mislead.
  if (result.faults.empty()) test_step(run, step, result);
  if (result.outcome == StepOutcome::not_run) result.outcome = StepOutcome::passed;  // The judge may differ.
}

}  // namespace cumatrix::run
