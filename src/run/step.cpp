#include <fmt/format.h>

#include <algorithm>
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

void add_faults(Faults& faults, const Faults& more) {
  faults.insert(faults.end(), more.begin(), more.end());
}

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
Faults collect_junit(const Job& job, const Step& step, const WriteTimes& before, StepResult& result) {
  Faults faults;
  std::set<Path> written;
  for (const auto& glob : step.junit) {
    auto files = junit_files(step, glob);
    std::erase_if(files, [&](const auto& file) {
      return before.contains(file.first) && before.at(file.first) == file.second;
    });
    if (files.empty())
      faults.push_back(fmt::format("the command wrote no JUnit file that matches '{}'", glob));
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
      faults.push_back(file.generic_string() + " is " + error.diagnostics().front().message);
    }
  }
  const auto failed = std::count_if(result.tests.begin(), result.tests.end(),
                                    [](const TestCase& test) { return test.outcome == TestOutcome::failed; });
  if (failed > 0)
    faults.push_back(fmt::format("{} of {} failed", failed, count_of(result.tests.size(), "test")));
  const auto is_skipped = [](const TestCase& test) { return test.outcome == TestOutcome::skipped; };
  if (faults.empty() && !written.empty() && std::all_of(result.tests.begin(), result.tests.end(), is_skipped))
    faults.push_back(fmt::format("no test ran: {} skipped", count_of(result.tests.size(), "test")));
  return faults;
}

std::string time_out(const Step& step, StepResult& result) {
  result.outcome = StepOutcome::timed_out;
  return "it was stopped at its time limit of " + format_duration(std::chrono::seconds(step.time_limit));
}

Faults run_command(Job& job, const Step& step, StepResult& result) {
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

  Faults faults;
  if (process.end == ProcessResult::End::timed_out) {
    faults.push_back(time_out(step, result));
  } else if (!process.succeeded()) {
    faults.push_back("the command " + process.describe());
  }
  if (!process.succeeded()) result.output = process.out;
  add_faults(faults, collect_junit(job, step, before, result));
  add_faults(faults, guard.foreign_imports());
  add_faults(faults, check_what_command_changed(job, step, result));
  return faults;
}

/// The time limit leaves out the install: one that was cut short would spoil the later steps.
Faults test_step(Job& job, const Step& step, StepResult& result) {
  Faults faults;
  job.space.limit_time(step.time_limit);
  if (step.suite) {
    const Stopwatch clock;
    faults = run_suite(job, step, result);
    result.suite_seconds = clock.seconds();
  }
  if (job.space.is_out_of_time()) {
    faults = {time_out(step, result)};
  } else if (!trim(step.run).empty()) {
    add_faults(faults, run_command(job, step, result));
  }
  job.space.limit_time(0);
  return faults;
}

}  // namespace

void run_step(Job& job, const Step& step, StepResult& result) {
  Faults faults = install_step(job, step, result);
  // Tests of an environment that is not the planned one would mislead.
  if (faults.empty()) faults = test_step(job, step, result);
  result.reason = join(faults, "\n");
  if (result.outcome != StepOutcome::timed_out)
    result.outcome = faults.empty() ? StepOutcome::passed : StepOutcome::failed;
}

}  // namespace cumatrix::run
