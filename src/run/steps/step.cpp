#include <fmt/format.h>

#include <set>

#include "cumatrix/base/text.hpp"
#include "run/cell_run.hpp"
#include "run/environment/packages.hpp"
#include "run/halt.hpp"
#include "run/steps/command_guard.hpp"
#include "run/steps/junit.hpp"
#include "run/steps/suite.hpp"

namespace cumatrix::run {
namespace {

using WriteTimes = std::map<Path, std::filesystem::file_time_type>;
using Fault = StepFault::Kind;

Path folder_of(const Step& step) {
  return step.dir.empty() ? "." : step.dir;
}

WriteTimes junit_files(const Step& step, const std::string& glob) {
  WriteTimes times;
  for (const auto& file : files_matching(folder_of(step), glob))
    times[file] = std::filesystem::last_write_time(file);
  return times;
}

/// Takes only what this command wrote: cells and steps may share a working directory.
void collect_junit(const CellRun& run, const Step& step, const WriteTimes& before, StepResult& result) {
  std::set<Path> written;
  for (const auto& glob : step.junit) {
    auto files = junit_files(step, glob);
    std::erase_if(files, [&](const auto& file) {
      return before.contains(file.first) && before.at(file.first) == file.second;
    });
    if (files.empty())
      result.faults.push_back(
          {Fault::junit, fmt::format("the command wrote no JUnit file that matches '{}'", glob)});
    for (const auto& file : files) written.insert(file.first);
  }
  const auto step_number = 1 + (&step - run.cell.steps.data());
  int file_number = 0;
  for (const auto& file : written) {
    const std::string xml = read_file(file).value_or("");
    write_file(
        run.folder / "junit" / fmt::format("{}-{}-{}", step_number, ++file_number, file.filename().string()),
        xml);
    try {
      const auto tests = parse_junit(xml, file.generic_string());
      result.tests.insert(result.tests.end(), tests.begin(), tests.end());
    } catch (const InputError& error) {
      result.faults.push_back(
          {Fault::junit, file.generic_string() + " is " + error.diagnostics().front().message});
    }
  }
}

void record_time_out(const Step& step, StepResult& result) {
  result.outcome = StepOutcome::timed_out;
  result.faults.push_back({Fault::time_limit, "it was stopped at its time limit of " +
                                                  format_duration(std::chrono::seconds(step.time_limit))});
}

void run_command(CellRun& run, const Step& step, StepResult& result) {
  const auto bash = find_bash();
  if (!bash) throw Halt(RunOutcome::bad_runner, "there is no bash to run the steps in");
  run.space.heading(fmt::format("{}: {}", step.id, split(trim(step.run), '\n').front()));
  auto variables = variables_for(run, step);
  const CommandGuard guard(run, variables);
  if (run.installer && !step.unplanned.empty() && !run.python.packages.contains("pip")) {
    run.space.stream(
        {.arguments = {run.python.executable.string(), "-I", "-m", "ensurepip", "--default-pip"}});
  }
  WriteTimes before;
  for (const auto& glob : step.junit) before.merge(junit_files(step, glob));

  const Path script = run.space.folder() / "step.sh";
  write_file(script, step.run + "\n");
  const Command command{
      .arguments = {bash->string(), "--noprofile", "--norc", "-e", "-o", "pipefail", script.generic_string()},
      .directory = folder_of(step),
      .environment = variables};

  const auto process = run.space.stream(command);

  if (process.end == ProcessResult::End::timed_out) {
    record_time_out(step, result);
  } else if (!process.succeeded()) {
    result.faults.push_back({Fault::command, "the command " + process.describe()});
  }
  if (!process.succeeded()) result.output = process.out;
  collect_junit(run, step, before, result);
  record_faults(result, Fault::foreign_import, guard.foreign_imports());
  (step.unplanned.empty() ? result.changed : result.unplanned) = take_changes(run);
}

/// The time limit leaves out the install: one that was cut short would spoil the later steps.
void test_step(CellRun& run, const Step& step, StepResult& result) {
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
  }
  run.space.limit_time(0);
}

}  // namespace

void run_step(CellRun& run, const Step& step, StepResult& result) {
  record_faults(result, Fault::install, install_step(run, step, result));
  // Tests of an environment that is not the planned one would mislead.
  if (result.faults.empty()) test_step(run, step, result);
  if (result.outcome == StepOutcome::not_run) result.outcome = StepOutcome::passed;  // The judge may differ.
}

}  // namespace cumatrix::run
