#pragma once

#include <string>
#include <vector>

#include "cumatrix/index/index.hpp"
#include "cumatrix/model/explanation.hpp"
#include "cumatrix/model/index_addresses.hpp"
#include "cumatrix/plan/wheel_sources.hpp"

// For a cell of a saved plan, which is not resolved again.
namespace cumatrix::plan {

/// The file that each step takes, for `package` alone if one is named. A plan does not keep what was refused.
Explanation explain_saved(const Cell& cell, const std::string& package);

/// Gives each package of the verdict its address, where the index or a folder has the very file.
void find_addresses(Cell& cell, index::Index& index, const IndexAddresses& addresses,
                    const std::vector<WheelsOption>& wheels);

}  // namespace cumatrix::plan
