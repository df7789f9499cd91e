#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// Fetches the archives that the cache lacks, and lays them over each other in a new folder of the workspace,
/// whose name starts with `name`. Throws Halt.
Path assemble_toolkit(CellRun& run, const ToolkitParts& parts, const std::string& name);

}  // namespace cumatrix::run
