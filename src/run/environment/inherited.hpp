#pragma once

#include "run/cell_run.hpp"

// The runner's variables that would change which tests run, or what they import.
namespace cumatrix::run {

/// The runner's variables without those, but for what the cell's `inherit_env` names.
Environment inherited_variables(const Cell& cell);

/// Names in the log those that are cleared, and records those that are inherited.
void note_inherited_variables(CellRun& run);

/// A fault for each variable that the step requires, and that is unset or empty.
void require_variables(const CellRun& run, const Step& step, StepResult& result);

}  // namespace cumatrix::run
