#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// Why the step's environment must not be made: the wheels in it that overwrite each other, unless the cell
/// has a waiver for that. The plan may have had no way to look.
std::vector<std::string> clashes_in(CellRun& run, const Step& step);

}  // namespace cumatrix::run
