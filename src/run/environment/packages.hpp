#pragma once

#include "run/cell_run.hpp"

// Keeps what is installed equal to what is planned.
namespace cumatrix::run {

InstalledVersions versions_of(const Distributions& packages);

/// Installs the step's files, and again those of earlier steps that a command has changed since. Returns a
/// line for each thing that went wrong.
std::vector<std::string> install_step(CellRun& run, const Step& step, StepResult& result);

/// Looks at the environment again. Returns the versions of what differs, empty for what is gone.
InstalledVersions take_changes(CellRun& run);

}  // namespace cumatrix::run
