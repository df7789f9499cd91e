#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// Where the step's command runs: its `dir`, within its `checkout` if it has one.
Path folder_of(const CellRun& run, const Step& step);

/// Fetches the planned commit of the step's `checkout`, if it has one. Throws Halt.
void fetch_checkout(CellRun& run, const Step& step);

}  // namespace cumatrix::run
