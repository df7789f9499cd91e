#pragma once

#include "plan/inspection/wheel_shelf.hpp"

namespace cumatrix::plan {

/// Adds what their wheels' files and binaries show to the verdicts of the cells that resolved, before
/// waivers.
void inspect_cells(std::vector<Cell>& cells, const std::vector<std::shared_ptr<Resolution>>& resolutions,
                   WheelShelf& shelf, Inspect whose, const HardwareFacts& hardware, Date today);

}  // namespace cumatrix::plan
