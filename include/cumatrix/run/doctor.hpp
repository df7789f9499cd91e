#pragma once

#include <vector>

#include "cumatrix/model/diagnosis.hpp"
#include "cumatrix/run/run.hpp"

namespace cumatrix::run {

Diagnosis diagnose(const std::vector<Cell>& cells, const Options& options, index::Client& client);

}  // namespace cumatrix::run
