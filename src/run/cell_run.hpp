#pragma once

#include "cumatrix/judge/attempt.hpp"
#include "cumatrix/run/run.hpp"
#include "run/environment/installer.hpp"
#include "run/environment/wheels.hpp"
#include "run/imports/trials.hpp"
#include "run/machine/interpreter.hpp"
#include "run/machine/toolkit.hpp"
#include "run/secrets.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

/// One attempt at one cell, as its steps share it.
struct CellRun {
  const Cell& cell;
  const Options& options;
  index::Client& client;
  Workspace& space;
  Store& store;
  Wheels& wheels;
  Result& result;
  Path folder;                         ///< The attempt's own, under the results.
  Toolkit toolkit;                     ///< Empty unless the cell's is local.
  std::optional<Installer> installer;  ///< Absent for an environment that already existed.
  Interpreter python;                  ///< The environment's, as last seen.
  /// The planned packages that are in place so far, each as it looked before any command ran.
  std::map<std::string, std::pair<Package, Distribution>> placed;
  /// By Distribution::record, the planned versions of wheels whose label is in the file's name alone.
  std::map<std::string, std::string> labelled;
  Secrets secrets;
  ImportTrials import_trials;

  const Declared& declared() const { return result.stand_in ? *result.stand_in : cell.declared; }
};

/// What a step's command and the suite see: ours without foreign Pythons, toolkits and choices of tests, then
/// the cell's, then the step's, with the environment first on PATH.
Environment variables_for(const CellRun& run, const Step& step);

inline void record_faults(StepResult& result, StepFault::Kind kind, const std::vector<std::string>& texts) {
  for (const auto& text : texts) result.faults.push_back({kind, text});
}

/// Installs, verifies, and runs the suite and the command. Throws Halt for what ends the whole cell.
void run_step(CellRun& run, const Step& step, StepResult& result);

}  // namespace cumatrix::run
