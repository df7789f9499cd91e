#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/suite_report_json.hpp"
#include "run/steps/suite.hpp"

namespace cumatrix::run {
namespace {

constexpr const char* k_imports_check = "stack.imports";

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
          {"exclusive", run.result.machine && run.result.machine->exclusive},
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

PythonRoute::PythonRoute(CellRun& run, const Step& step, Stack stack)
    : m_run(run), m_step(step), m_stack(std::move(stack)), m_folder(run.space.folder() / "python-route") {
  if (python_checks_to_run(run, m_stack).empty() && artifacts_to_import(run).empty()) return;
  // The other checks depend on the machine and the seed, which the native routes report.
  auto first = describe_probe_job(run, m_stack, 0);
  first["checks"] = json::Json::array({k_imports_check});
  first["sequel"] = (m_folder / "job.json").string();
  write_file(m_folder / "first.json", json::dump(first));
  m_process =
      std::async(std::launch::async, run_process,
                 run.space.in_time(
                     {.arguments = {run.python.executable.string(), run.space.probe().string(), "check",
                                    (m_folder / "first.json").string(), (m_folder / "report.json").string()},
                      .environment = variables_for(run, step),
                      .time_limit = std::chrono::minutes(30)}));
}

/// A probe that still waits for its sequel ends when its first job is gone.
PythonRoute::~PythonRoute() {
  disk::remove_all(m_folder.string());
}

void PythonRoute::finish(std::uint64_t seed, StepResult& result) {
  if (!m_process.valid()) return;
  m_run.space.heading(m_step.id + ": the Python route");
  auto ids = python_checks_to_run(m_run, m_stack);
  if (std::count(ids.begin(), ids.end(), k_imports_check) == 0) ids.emplace(ids.begin(), k_imports_check);
  auto description = describe_probe_job(m_run, m_stack, seed);
  description["checks"] = ids;
  write_file(m_folder / "job.json", json::dump(description));
  const auto process = m_process.get();
  if (const std::string printed(trim(process.out + process.error)); !printed.empty())
    m_run.space.say(printed);
  const Path report = m_folder / "report.json";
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
