#pragma once

#include "run/job.hpp"

// Keeps what is installed equal to what is planned.
namespace cumatrix::run {

/// The names of the cell's artifacts.
std::vector<std::string> wheels_under_test(const Cell& cell);

/// Installs the step's files, and again those of earlier steps that a command has changed since.
Faults install_step(Job& job, const Step& step, StepResult& result);

/// Call after the step's command.
Faults check_what_command_changed(Job& job, const Step& step, StepResult& result);

/// Each way in which the environment is not as `packages` say. It may hold others too.
Faults missing_from(const Distributions& installed, const std::vector<Package>& packages);

}  // namespace cumatrix::run
