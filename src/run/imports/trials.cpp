#include "run/imports/trials.hpp"

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/target_markers.hpp"
#include "run/cell_run.hpp"
#include "run/halt.hpp"
#include "run/imports/trial.hpp"
#include "run/machine/fit.hpp"

namespace cumatrix::run {
namespace {

constexpr const char* k_stop_trials = "stop";
constexpr const char* k_stop_variables = "stop-variables";

/// Where the folder is gone or the disk is full, the trials end by themselves.
void raise_flag(const Path& flag) {
  std::error_code ignored;
  std::filesystem::create_directory(flag, ignored);
}

/// Empty if one of the wheels cannot be installed, which fails that step.
std::optional<TrialJob> trial_job_for(CellRun& run, const Step& step, const std::string& package) {
  TrialJob job{.package = package,
               .markers = markers_of(run.cell.target),
               .installer = run.installer.value(),
               .like = run.python,
               .variables = variables_for(run, step),
               .probe = run.space.probe()};
  for (const Wheel* wheel : run.wheels.fetch(run.cell.environment_of(step), run.python)) {
    if (!wheel->tree) return std::nullopt;
    job.wheels[wheel->package.name] = *wheel;
    job.bytecode[wheel->package.name] = run.wheels.bytecode_of(*wheel);
  }
  return job;
}

}  // namespace

ImportTrials::~ImportTrials() {
  if (m_trials.empty()) return;
  for (const char* flag : {k_stop_trials, k_stop_variables}) raise_flag(m_folder / flag);
}

/// A wheel is tried with the packages of the last step that tests it, since they only grow.
void ImportTrials::start(CellRun& run) {
  if (!m_folder.empty() || !run.installer || !run.options.only_step.empty()) return;
  m_folder = run.space.folder() / "imports";
  std::map<std::string, std::pair<const Step*, std::string>> by_file;
  for (const auto& step : run.cell.steps) {
    for (const auto& package : run.cell.environment_of(step)) {
      if (package.source.empty() || !judge::needs_import_trial(run.cell, package.name)) continue;
      auto& [chosen, name] = by_file[package.file];
      if (!chosen || chosen->fresh || !step.fresh) chosen = &step;
      name = package.name;
    }
  }
  for (const auto& [file, choice] : by_file) {
    auto job = trial_job_for(run, *choice.first, choice.second);
    if (!job) continue;
    job->folder = m_folder / std::to_string(m_trials.size());
    job->stop = m_folder / k_stop_trials;
    job->stop_variables = m_folder / k_stop_variables;
    disk::make_folders(job->folder.string());
    m_trials.push_back(std::async(std::launch::async, try_import, *std::move(job)));
  }
}

void ImportTrials::finish(CellRun& run) {
  if (m_trials.empty()) return;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(needs_gpu(run.cell) ? 5 : 60);
  for (const auto& trial : m_trials) trial.wait_until(end);
  raise_flag(m_folder / k_stop_variables);
  std::vector<ImportTrial> found;
  for (auto& trial : m_trials) {
    if (auto one = trial.get()) found.push_back(*std::move(one));
  }
  m_trials.clear();
  if (interrupted()) throw Halt(RunOutcome::cancelled, {});
  run.wheels.check_links(run.python);
  run.result.import_trials = std::move(found);
}

}  // namespace cumatrix::run
