#pragma once

#include "run/job.hpp"

// Keeps what is installed equal to what is planned.
namespace cumatrix::run {

InstalledVersions versions_of(const Distributions& packages);

/// Installs the step's files, and again those of earlier steps that a command has changed since. Returns a
/// line for each thing that went wrong.
std::vector<std::string> install_step(Job& job, const Step& step, StepResult& result);

/// Looks at the environment again. Returns the versions of what differs, empty for what is gone.
InstalledVersions take_changes(Job& job);

}  // namespace cumatrix::run
