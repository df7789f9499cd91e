#pragma once

#include <vector>

#include "cumatrix/model/cell.hpp"

namespace cumatrix::plan {

/// Applies the waivers of cells that have verdicts. A waiver that names a check turns that check's
/// problem into a warning, so the cell runs; any other keeps a blocked cell from failing the plan.
/// One that has expired waives nothing, and one that is not needed gets a warning.
void apply_waivers(std::vector<Cell>& cells, Date today);

}  // namespace cumatrix::plan
