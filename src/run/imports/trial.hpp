#pragma once

#include <map>
#include <set>
#include <string>

#include "cumatrix/packaging/marker.hpp"
#include "run/environment/installer.hpp"

namespace cumatrix::run {

/// All that it takes to try one wheel's import, apart from the rest of the run.
struct TrialJob {
  std::string package;
  std::map<std::string, Wheel> wheels;  ///< The environment that it is tested in, by name.
  std::map<std::string, Tree*> bytecode;
  MarkerEnvironment markers;
  Installer installer;
  Interpreter like;       ///< An environment of the cell, after which its own is laid out.
  Environment variables;  ///< For that one.
  Path probe;
  Path folder;
  Path stop;            ///< All work ends once this exists,
  Path stop_variables;  ///< and that on variables once this does.
};

/// Imports the wheel in an environment of its own. Nothing if the rules left out one of its requirements.
/// It logs nothing and leaves the store alone, so it can run beside a step.
std::optional<ImportTrial> try_import(const TrialJob& job);

}  // namespace cumatrix::run
