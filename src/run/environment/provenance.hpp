#pragma once

#include "run/cell_run.hpp"

// For files whose bytes no planned hash has vouched for. Both throw Halt.
namespace cumatrix::run {

/// Once the step is installed: holds each file that its index gave no hash for to the planned metadata, and
/// records its hash.
void check_unhashed_files(CellRun& run, const Step& step);

/// Of an environment that existed: fails if its installer noted that a wheel under test is another build, or
/// the sources themselves.
void check_existing_wheels(const CellRun& run);

}  // namespace cumatrix::run
