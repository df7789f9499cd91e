#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/run/run.hpp"

namespace cumatrix::run {

/// What this machine has, and which of the cells it fits. `format` is "table" or "json".
std::string diagnose(const std::vector<Cell>& cells, const Options& options, index::Client& client,
                     std::string_view format);

}  // namespace cumatrix::run
