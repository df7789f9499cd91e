#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// Changes the variables of a step's command, so that no tool on PATH leads it to the runner's own Python,
/// and `uv run` to no other environment.
void guard_command(const CellRun& run, Environment& variables);

}  // namespace cumatrix::run
