#pragma once

#include "plan/resolution/resolution.hpp"

namespace cumatrix::plan {

/// Gives the cell its verdict before waivers.
void give_verdict(Cell& cell, const Resolution& resolution, const WheelSources& wheels,
                  const rules::Rules& rules);

/// Gives the steps their files and their {resolved.NAME} values.
void complete_steps(Cell& cell, const Resolution& resolution);

/// Warns each cell that has an older version than some other cell only for want of a wheel.
void compare_neighbours(std::vector<Cell>& cells,
                        const std::vector<std::shared_ptr<Resolution>>& resolutions);

}  // namespace cumatrix::plan
