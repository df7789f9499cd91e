#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/version.hpp"
#include "run/halt.hpp"
#include "run/job.hpp"
#include "run/junit.hpp"
#include "run/suite.hpp"

namespace cumatrix::run {
namespace {

using Faults = std::vector<std::string>;
using WriteTimes = std::map<Path, std::filesystem::file_time_type>;

void add_faults(Faults& faults, const Faults& more) {
  faults.insert(faults.end(), more.begin(), more.end());
}

/// Looks at the environment again. Returns the versions of what differs, empty for what is gone.
InstalledVersions take_changes(Job& job) {
  auto seen = inspect_interpreter(job.python.executable.string(), job.space, Inspect::packages);
  if (const auto* reason = std::get_if<std::string>(&seen)) {
    throw Halt(RunOutcome::failed, "the environment no longer works: python " + *reason);
  }
  const Distributions before = std::exchange(job.python, std::get<Interpreter>(std::move(seen))).packages;
  InstalledVersions changes;
  for (const auto& [name, now] : job.python.packages) {
    if (!before.contains(name) || before.at(name) != now) changes[name] = now.version;
  }
  for (const auto& entry : before) {
    if (!job.python.packages.contains(entry.first)) changes[entry.first];
  }
  return changes;
}

std::string changes_in_words(const InstalledVersions& changes) {
  std::vector<std::string> words;
  for (const auto& [name, version] : changes)
    words.push_back(name + " " + (version.empty() ? "removed" : version));
  return join(words, ", ");
}

Faults install_step(Job& job, const Step& step, StepResult& result) {
  job.space.heading(fmt::format("{}: install {}", step.id, count_of(step.packages.size(), "package")));
  std::vector<Path> wheels;
  for (const auto& package : step.packages) wheels.push_back(job.files.at({package.file, package.sha256}));
  const auto process = job.installer->install(wheels, job.python.executable, job.space);
  auto changes = take_changes(job);
  if (!process.succeeded()) {
    result.output = process.out;
    return {job.installer->name() + " " + process.describe()};
  }
  auto faults = missing_from(job.python.packages, step.packages);
  for (const auto& package : step.packages) changes.erase(package.name);
  if (!changes.empty())
    faults.push_back("the install changed more than the plan says: " + changes_in_words(changes));
  return faults;
}

Faults check_what_command_changed(Job& job, const Step& step, StepResult& result) {
  const auto changes = take_changes(job);
  if (changes.empty()) return {};
  if (step.unplanned.empty()) {
    return {"the command changed the environment, and the step does not say 'unplanned': " +
            changes_in_words(changes)};
  }
  result.unplanned = changes;
  Faults faults;
  for (const auto& package : job.cell.verdict->packages) {
    if (!package.source.empty() && changes.contains(package.name)) {
      faults.push_back(fmt::format("the command replaced or removed {}, a wheel under test", package.name));
    }
  }
  return faults;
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
  const auto variables = variables_for(job, step);
  if (job.installer && !step.unplanned.empty() && !job.python.packages.contains("pip")) {
    // Without a pip of its own, `pip install` would reach another environment's through PATH.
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

std::vector<std::string> missing_from(const Distributions& installed, const std::vector<Package>& packages) {
  Faults faults;
  for (const auto& package : packages) {
    const auto found = installed.find(package.name);
    if (found == installed.end()) {
      faults.push_back(fmt::format("{} {} is planned, and is not installed", package.name, package.version));
    } else if (Version::parse(found->second.version) != Version::parse(package.version)) {
      faults.push_back(fmt::format("{} {} is planned, and {} is installed", package.name, package.version,
                                   found->second.version));
    }
  }
  return faults;
}

void run_step(Job& job, const Step& step, StepResult& result) {
  Faults faults;
  if (job.installer && !step.packages.empty()) {
    const Stopwatch clock;
    faults = install_step(job, step, result);
    result.install_seconds = clock.seconds();
  }
  // Tests of an environment that is not the planned one would mislead.
  if (faults.empty()) faults = test_step(job, step, result);
  result.reason = join(faults, "\n");
  if (result.outcome != StepOutcome::timed_out)
    result.outcome = faults.empty() ? StepOutcome::passed : StepOutcome::failed;
}

}  // namespace cumatrix::run
