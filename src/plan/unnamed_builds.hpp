#pragma once

#include "cumatrix/plan/planner.hpp"

namespace cumatrix::plan {

/// A wheel in a --wheels folder that the index does not list was built to be tested. If no rule names it as
/// an artifact, this blocks the cells that install the published package instead; and, where the rules name
/// no artifact at all, every cell that the wheel fits. The cells must have verdicts.
void find_unnamed_builds(const Planner& planner, const WheelSources& wheels, std::vector<Cell>& cells);

}  // namespace cumatrix::plan
