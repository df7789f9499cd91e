#pragma once

#include "cumatrix/model/build.hpp"
#include "cumatrix/plan/planner.hpp"

namespace cumatrix::plan {

/// `lacking`: those that the wheel folders have no wheel for, and no failed build.
enum class Wanted { all, lacking };

/// How to make what the cells have a `from` for, each once. Asks the index about sdists alone.
std::vector<Recipe> recipes_for(const Planner& planner, const std::vector<Cell>& cells, Wanted wanted);

}  // namespace cumatrix::plan
