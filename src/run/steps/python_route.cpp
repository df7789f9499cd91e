#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/suite_report_json.hpp"
#include "run/steps/suite.hpp"

namespace cumatrix::run {
namespace {

/// All that this machine can run, which may be more than the cell's declaration demands.
std::vector<std::string> python_checks_to_run(const CellRun& run, Stack stack) {
  if (run.result.machine) stack.declared.sm = run.result.machine->sm;
  std::vector<std::string> ids;
  for (const auto& expected : expectations(stack)) {
    if (expected.route == Route::python && expected.must_run()) ids.push_back(expected.id);
  }
  return ids;
}

/// The installed wheels under test, but for those that were installed without their dependencies.
std::vector<std::string> artifacts_to_import(const CellRun& run) {
  std::vector<std::string> names;
  for (const auto& step : run.cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& artifact : install.artifacts) {
        const auto placed = run.placed.find(artifact.name);
        if (!install.no_deps && placed != run.placed.end() && !placed->second.first.source.empty())
          names.push_back(artifact.name);
      }
    }
  }
  return names;
}

json::Json describe_probe_job(const CellRun& run, const Stack& stack, std::uint64_t seed) {
  std::vector<std::string> folders;
  for (const auto& folder : run.toolkit.library_folders()) folders.push_back(folder.string());
  std::vector<std::string> libraries;
  if (stack.version_of(k_nvrtc_package)) libraries.emplace_back("nvrtc");
  if (stack.version_of(k_nvjitlink_package)) libraries.emplace_back("nvJitLink");
  if (stack.declared.local_toolkit || stack.version_of("nvidia-cuda-runtime"))
    libraries.emplace_back("cudart");
  return {{"seed", seed},
          {"cuda", stack.declared.cuda},
          {"packages", stack.packages},
          {"artifacts", artifacts_to_import(run)},
          {"libraries", libraries},
          {"toolkit", run.toolkit.root.string()},
          {"toolkit_folders", folders},
          {"suite", suite_path().string()}};
}

void read_python_report(const std::string& text, StepResult& result) {
  const auto report = json::Json::parse(text);
  for (const auto& check : report.at("checks")) json::read(check, result.checks.emplace_back());
  for (const auto& library : report.at("libraries")) {
    result.libraries.push_back({library.at("name"), library.at("path"), library.at("version"),
                                library.at("origin"), library.at("loaded_by")});
  }
}

}  // namespace

void run_python_route(CellRun& run, const Step& step, const Stack& stack, std::uint64_t seed,
                      StepResult& result) {
  auto ids = python_checks_to_run(run, stack);
  if (ids.empty() && !artifacts_to_import(run).empty()) ids.emplace_back("stack.imports");
  if (ids.empty()) return;
  run.space.heading(step.id + ": the Python route");
  const Path request = run.space.folder() / "python-job.json";
  const Path report = run.space.folder() / "python-report.json";
  auto description = describe_probe_job(run, stack, seed);
  description["checks"] = ids;
  write_file(request, json::dump(description));
  std::filesystem::remove(report);
  const auto process =
      run.space.stream({.arguments = {run.python.executable.string(), run.space.probe().string(), "check",
                                      request.string(), report.string()},
                        .environment = variables_for(run, step),
                        .time_limit = std::chrono::minutes(20)});
  if (const auto text = read_file(report); text && process.succeeded()) {
    read_python_report(*text, result);
    return;
  }
  for (const auto& id : ids) {
    result.checks.push_back(
        {id, Route::python, CheckOutcome::failed, "the Python probe " + how_it_ended(process)});
  }
}

}  // namespace cumatrix::run
