#include <fmt/format.h>

#include <set>

#include "cumatrix/base/text.hpp"
#include "run/command_guard.hpp"
#include "run/environment.hpp"
#include "run/halt.hpp"
#include "run/job.hpp"
#include "run/junit.hpp"
#include "run/suite.hpp"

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
void collect_junit(const Job& job, const Step& step, const WriteTimes& before, StepResult& result) {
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
  const auto step_number = 1 + (&step - job.cell.steps.data());
  int file_number = 0;
  for (const auto& file : written) {
    const std::string xml = read_file(file).value_or("");
    write_file(
        job.folder / "junit" / fmt::format("{}-{}-{}", step_number, ++file_number, file.filename().string()),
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

void run_command(Job& job, const Step& step, StepResult& result) {
  const auto bash = find_bash();
  if (!bash) throw Halt(RunOutcome::bad_runner, "there is no bash to run the steps in");
  job.space.heading(fmt::format("{}: {}", step.id, split(trim(step.run), '\n').front()));
  auto variables = variables_for(job, step);
  const CommandGuard guard(job, variables);
  if (job.installer && !step.unplanned.empty() && !job.python.packages.contains("pip")) {
    job.space.stream(
        {.arguments = {job.python.executable.string(), "-I", "-m", "ensurepip", "--default-pip"}});
  }
  WriteTimes before;
  for (const auto& glob : step.junit) before.merge(junit_files(step, glob));

  const Path script = job.space.folder() / "step.sh";
  write_file(script, step.run + "\n");
  const Command command{
      .arguments = {bash->string(), "--noprofile", "--norc", "-e", "-o", "pipefail", script.generic_string()},
      .directory = folder_of(step),
      .environment = variables};

  const auto process = job.space.stream(command);

  if (process.end == ProcessResult::End::timed_out) {
    record_time_out(step, result);
  } else if (!process.succeeded()) {
    result.faults.push_back({Fault::command, "the command " + process.describe()});
  }
  if (!process.succeeded()) result.output = process.out;
  collect_junit(job, step, before, result);
  record_faults(result, Fault::foreign_import, guard.foreign_imports());
  (step.unplanned.empty() ? result.changed : result.unplanned) = take_changes(job);
}

/// The time limit leaves out the install: one that was cut short would spoil the later steps.
void test_step(Job& job, const Step& step, StepResult& result) {
  job.space.limit_time(step.time_limit);
  if (step.suite) {
    const Stopwatch clock;
    run_suite(job, step, result);
    result.suite_seconds = clock.seconds();
  }
  if (job.space.is_out_of_time()) {
    record_time_out(step, result);
  } else if (!trim(step.run).empty()) {
    run_command(job, step, result);
  }
  job.space.limit_time(0);
}

}  // namespace

void run_step(Job& job, const Step& step, StepResult& result) {
  record_faults(result, Fault::install, install_step(job, step, result));
  // Tests of an environment that is not the planned one would mislead.
  if (result.faults.empty()) test_step(job, step, result);
  if (result.outcome == StepOutcome::not_run) result.outcome = StepOutcome::passed;  // The judge may differ.
}

}  // namespace cumatrix::run
