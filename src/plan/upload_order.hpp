#pragma once

#include <string>
#include <vector>

#include "cumatrix/index/wheel_folder.hpp"
#include "cumatrix/model/cell.hpp"

namespace cumatrix::plan {

/// The release's packages in rounds, each after those that it needs. `cells` are the gate's, planned: they
/// show what a package needs by way of others on the index. A cycle is broken at its extras if it can be,
/// and else goes up in one round.
std::vector<std::vector<std::string>> upload_rounds(const index::WheelFolder& release,
                                                    const std::vector<Cell>& cells);

}  // namespace cumatrix::plan
