#include "suite/supervisor.hpp"

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <optional>

#include "cumatrix/base/text.hpp"

namespace cumatrix::suite {
namespace {

// Anything else on a worker's stdout is a library's chatter.
constexpr std::string_view k_started = "@started ";
constexpr std::string_view k_report = "@report ";

/// A worker ends a check that hangs by itself. This is for a worker that cannot.
constexpr std::chrono::minutes k_worker_patience{10};

using ResultsByTask = std::map<std::string, CheckResult>;

/// Takes in what a worker wrote, and returns the key of the last task that it started.
std::string absorb(const std::string& output, SuiteReport& report, ResultsByTask& results) {
  std::string last_started;
  // What follows the last newline was cut off.
  for (const std::string& line : split(output.substr(0, output.rfind('\n') + 1), '\n')) {
    if (line.starts_with(k_started)) last_started = line.substr(k_started.size());
    if (!line.starts_with(k_report)) continue;
    const SuiteReport part = parse_suite_report(line.substr(k_report.size()), "a worker's output");
    if (part.machine) {
      report.machine = part.machine;
      report.libraries = part.libraries;
    }
    if (!part.bad_runner.empty()) report.bad_runner = part.bad_runner;
    for (const CheckResult& check : part.checks) results.emplace(Task{check.id, check.route}.key(), check);
  }
  return last_started;
}

std::string describe_death(const ProcessResult& worker) {
  const std::string_view said = trim(worker.error);
  return fmt::format("{}{}{}", worker.describe(), said.empty() ? "" : ": ", said);
}

}  // namespace

std::string started_line(const Task& task) {
  return fmt::format("\n{}{}\n", k_started, task.key());
}

std::string report_line(const SuiteReport& part) {
  return fmt::format("\n{}{}\n", k_report, to_json(part));
}

SuiteReport supervise(const Options& options, const StartWorker& start_worker) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Task> tasks = options.tasks();
  SuiteReport report{.seed = options.seed};
  ResultsByTask results;
  while (results.size() < tasks.size() && report.bad_runner.empty()) {
    std::vector<std::string> done;
    for (const auto& [key, result] : results) done.push_back(key);
    const ProcessResult worker = start_worker(done);
    const std::string last_started = absorb(worker.out, report, results);
    if (!report.bad_runner.empty()) break;
    for (const Task& task : tasks) {
      if (task.key() != last_started) continue;
      results.try_emplace(last_started,
                          CheckResult{.id = task.id,
                                      .route = task.route,
                                      .outcome = CheckOutcome::failed,
                                      .reason = "its process " + describe_death(worker),
                                      .replay = replay_command(options.narrowed(task, options.seed))});
    }
    if (results.size() == done.size()) {
      report.bad_runner = "before any check began, the process that opens the GPU " + describe_death(worker);
    }
  }
  for (const Task& task : tasks) {
    if (const auto found = results.find(task.key()); found != results.end())
      report.checks.push_back(found->second);
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

ProcessResult start_own_worker(const Options& options, const std::vector<std::string>& done) {
  Command command{.arguments = options.arguments(), .time_limit = options.budget + k_worker_patience};
  command.arguments.insert(command.arguments.begin(), {executable_path().string(), "--worker"});
  for (const std::string& key : done) command.arguments.insert(command.arguments.end(), {"--done", key});
  ProcessResult worker = run_process(command);
  if (!worker.error.empty()) write_to(Stream::error, worker.error);
  return worker;
}

std::string replay_command(Options options) {
  // Only the stack's checks read the declaration, and it is long.
  if (!options.only.front().starts_with("stack.")) options.declared.reset();
  std::vector<std::string> words = options.arguments();
  words.insert(words.begin(), executable_path().string());
  return shell_line(words);
}

}  // namespace cumatrix::suite
