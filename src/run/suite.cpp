#include "run/suite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

/// The suite bounds its own waits. This is for a driver that hangs the whole process.
constexpr std::chrono::minutes k_suite_time_limit{10};

/// What is installed now. Of an environment that already existed, only what the plan names counts.
InstalledVersions versions_under_test(const Job& job) {
  InstalledVersions versions;
  for (const auto& package : job.cell.verdict->packages) {
    const auto found = job.python.packages.find(package.name);
    if (found != job.python.packages.end()) versions[package.name] = found->second.version;
  }
  return versions;
}

SuiteReport run_native_routes(Job& job, const Step& step) {
  const Path report = job.space.folder() / "suite.json";
  std::filesystem::remove(report);
  const Path libraries = job.toolkit.root.empty() ? job.python.site_packages : job.toolkit.root;
  Command command{.arguments = {suite_path().string(), "--declared", to_json(job.declared()), "--libraries",
                                libraries.string(), "--json", report.string()},
                  .environment = variables_for(job, step),
                  .time_limit = k_suite_time_limit};
  if (job.options.seed)
    command.arguments.insert(command.arguments.end(), {"--seed", std::to_string(*job.options.seed)});
  const auto process = job.space.stream(command);
  const auto text = read_file(report);
  SuiteReport parsed;
  if (text) parsed = parse_suite_report(*text, "cumatrix-suite");
  if (!parsed.bad_runner.empty()) throw Halt(RunOutcome::bad_runner, parsed.bad_runner);
  if (!text || (!process.succeeded() && parsed.exit_code() == ExitCode::ok)) {
    parsed.checks.push_back(
        {"suite", Route::driver, CheckOutcome::failed, "cumatrix-suite " + how_it_ended(process)});
  }
  return parsed;
}

LoadedLibrary loaded_by_suite(const Job& job, const std::string& name, const std::string& path) {
  LoadedLibrary library{.name = name, .path = path, .loaded_by = "suite"};
  const bool nvrtc = name == "nvrtc";
  if (!nvrtc && to_lower(name) != "nvjitlink") return library;
  if (!job.toolkit.root.empty()) {
    library.origin = "toolkit";
    library.version = job.toolkit.version;
    return library;
  }
  for (const auto& [package, installed] : job.python.packages) {
    if (!package.starts_with(nvrtc ? k_nvrtc_package : k_nvjitlink_package)) continue;
    library.origin = package;
    library.version = installed.version;
  }
  return library;
}

/// The suite's own replay names a folder that is about to go, so the cell is installed again first.
std::string replay_of(const Job& job, const CheckResult& check, std::uint64_t seed) {
  const Path kept = job.options.keep.empty() ? Path("kept") : job.options.keep;
  auto words = job.options.command;
  words.insert(words.end(), {"--cell", job.cell.id, "--seed", std::to_string(seed)});
  if (job.result.stand_in) words.emplace_back("--stand-in");
  if (check.replay.empty()) return shell_line(words);
  const std::string folder = job.space.folder().string();
  if (!job.options.keep.empty() || check.replay.find(folder) == std::string::npos) return check.replay;
  words.insert(words.end(), {"--keep", kept.generic_string()});
  return shell_line(words) + "; " + replace_all(check.replay, folder, (kept / job.cell.id).generic_string());
}

const Exemption* expected_failure_of(const Cell& cell, const CheckResult& check) {
  for (const auto& expected : cell.expected_failures) {
    const bool on_route = expected.route.empty() || expected.route == to_string(check.route);
    if (on_route && expected.covers(check.id) && !expected.expired(today())) return &expected;
  }
  return nullptr;
}

std::vector<std::string> judge_checks(const Job& job, std::uint64_t seed, StepResult& result) {
  std::vector<std::string> faults;
  for (auto& check : result.checks) {
    if (check.outcome == CheckOutcome::not_applicable) continue;
    if (check.is_bad()) check.replay = replay_of(job, check, seed);
    if (const auto* expected = expected_failure_of(job.cell, check)) {
      result.expected_failures.push_back({check.id, check.route, expected->reason, !check.is_bad()});
    } else if (check.is_bad()) {
      faults.push_back(fmt::format("{} ({}) {}: {}", check.id, to_string(check.route),
                                   to_string(check.outcome),
                                   check.reason.substr(0, check.reason.find('\n'))));
    }
  }
  constexpr std::size_t k_most_named = 8;
  if (const auto count = faults.size(); count > k_most_named + 1) {
    faults.resize(k_most_named);
    faults.push_back(fmt::format("and {} more checks", count - k_most_named));
  }
  return faults;
}

}  // namespace

Path suite_path() {
  return executable_path().parent_path() / executable_name("cumatrix-suite");
}

std::variant<Machine, std::string> probe_machine(const KeyValues& added) {
  if (!std::filesystem::exists(suite_path())) {
    return "there is no " + suite_path().generic_string() + "; a build without nvcc leaves it out";
  }
  auto variables = current_environment();
  for (const auto& [name, value] : added) variables[name] = value;
  const auto process = run_process({.arguments = {suite_path().string(), "--probe"},
                                    .environment = variables,
                                    .time_limit = std::chrono::minutes(2)});
  if (process.succeeded()) return parse_machine(process.out, "cumatrix-suite --probe");
  const bool explained = process.end == ProcessResult::End::exited && !trim(process.error).empty();
  return explained ? std::string(trim(process.error)) : "cumatrix-suite --probe " + process.describe();
}

std::vector<std::string> run_suite(Job& job, const Step& step, StepResult& result) {
  job.space.heading(step.id + ": the suite");
  if (!std::filesystem::exists(suite_path()))
    throw Halt(RunOutcome::bad_runner, std::get<std::string>(probe_machine()));
  const SuiteReport report = run_native_routes(job, step);
  if (report.machine) job.result.machine = report.machine;
  result.checks = report.checks;
  for (const auto& [name, path] : report.libraries)
    result.libraries.push_back(loaded_by_suite(job, name, path));

  const Stack promised = Stack::promised(job.declared(), versions_under_test(job));
  run_python_route(job, step, promised, report.seed, result);
  result.checks = hold_to_catalogue(std::move(result.checks), promised);
  return judge_checks(job, report.seed, result);
}

}  // namespace cumatrix::run
