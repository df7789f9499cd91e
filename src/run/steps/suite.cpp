#include "run/steps/suite.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

/// The suite bounds its own waits. This is for a driver that hangs the whole process.
constexpr std::chrono::minutes k_suite_time_limit{10};

/// What is installed now. Of an environment that already existed, only what the plan names counts.
InstalledVersions versions_under_test(const CellRun& run, const Step& step) {
  InstalledVersions versions;
  for (const auto& package : step.fresh ? step.packages : run.cell.verdict->packages) {
    const auto found = run.python.packages.find(package.name);
    if (found != run.python.packages.end()) versions[package.name] = found->second.version;
  }
  return versions;
}

SuiteReport run_native_routes(CellRun& run, const Step& step) {
  const Path report = run.space.folder() / "suite.json";
  std::filesystem::remove(report);
  const Path libraries = run.toolkit.root.empty() ? run.python.site_packages : run.toolkit.root;
  Command command{.arguments = {suite_path().string(), "--declared", to_json(run.declared()), "--libraries",
                                libraries.string(), "--json", report.string()},
                  .environment = variables_for(run, step),
                  .time_limit = k_suite_time_limit};
  if (run.options.seed)
    command.arguments.insert(command.arguments.end(), {"--seed", std::to_string(*run.options.seed)});
  const auto process = run.space.stream(command);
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

LoadedLibrary loaded_by_suite(const CellRun& run, const std::string& name, const std::string& path) {
  LoadedLibrary library{.name = name, .path = path, .loaded_by = "suite"};
  const bool nvrtc = name == "nvrtc";
  if (!nvrtc && to_lower(name) != "nvjitlink") return library;
  if (!run.toolkit.root.empty()) {
    library.origin = "toolkit";
    library.version = run.toolkit.version;
    return library;
  }
  for (const auto& [package, installed] : run.python.packages) {
    if (!package.starts_with(nvrtc ? k_nvrtc_package : k_nvjitlink_package)) continue;
    library.origin = package;
    library.version = installed.version;
  }
  return library;
}

/// The suite's own replay names a folder that is about to go, so the cell is installed again first.
std::string replay_of(const CellRun& run, const CheckResult& check, std::uint64_t seed) {
  const Path kept = run.options.keep.empty() ? Path("kept") : run.options.keep;
  auto words = run.options.command;
  words.insert(words.end(), {"--cell", run.cell.id, "--seed", std::to_string(seed)});
  if (run.result.stand_in) words.emplace_back("--stand-in");
  if (check.replay.empty()) return shell_line(words);
  const std::string folder = run.space.folder().string();
  if (!run.options.keep.empty() || check.replay.find(folder) == std::string::npos) return check.replay;
  words.insert(words.end(), {"--keep", kept.generic_string()});
  return shell_line(words) + "; " + replace_all(check.replay, folder, (kept / run.cell.id).generic_string());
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

void run_suite(CellRun& run, const Step& step, StepResult& result) {
  run.space.heading(step.id + ": the suite");
  if (!std::filesystem::exists(suite_path()))
    throw Halt(RunOutcome::bad_runner, std::get<std::string>(probe_machine()));
  PythonRoute python_route(run, step, Stack::promised(run.declared(), versions_under_test(run, step)));
  const SuiteReport report = run_native_routes(run, step);
  if (report.machine) run.result.machine = report.machine;
  result.checks = report.checks;
  for (const auto& [name, path] : report.libraries)
    result.libraries.push_back(loaded_by_suite(run, name, path));

  python_route.finish(report.seed, result);
  // So that a check which is missing gets a replay too.
  result.checks =
      hold_to_catalogue(std::move(result.checks), judge::promised_stack(run.cell, run.result, step));
  for (auto& check : result.checks) {
    if (check.is_bad()) check.replay = replay_of(run, check, report.seed);
  }
}

}  // namespace cumatrix::run
