#pragma once

#include <vector>

#include "cumatrix/config/project.hpp"

namespace cumatrix::matrix {

/// A misspelt variable or key of the user's own does nothing, in silence. A name is suspect if it is nearly
/// one that the rules have, or that as many rows use; and so is any variable outside `known_env`.
std::vector<Diagnostic> misspelt_names(const config::Project& project,
                                       const std::vector<MatrixEntry>& entries);

}  // namespace cumatrix::matrix
