#pragma once

#include <vector>

#include "cumatrix/config/project.hpp"

namespace cumatrix::matrix {

/// What is wrong with files that load: repeated and impossible rows, doubtful ENV names, coverage that
/// no cell gives, and, as warnings, what matches nothing or has expired.
std::vector<Diagnostic> lint(const config::Project& project, Date today);

/// An error for each rule under `coverage` that the cells do not meet.
std::vector<Diagnostic> unmet_coverage(const config::Project& project, const std::vector<Cell>& cells);

}  // namespace cumatrix::matrix
