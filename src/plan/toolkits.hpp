#pragma once

#include "cumatrix/plan/planner.hpp"

namespace cumatrix::plan {

/// Pins the archives of the cells' toolkits and sanitizers, or adds why they cannot be had to the verdicts.
void pin_toolkits(const Planner& planner, std::vector<Cell>& cells);

}  // namespace cumatrix::plan
