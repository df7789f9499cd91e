#pragma once

#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"

namespace cumatrix::upkeep {

/// The files under .github that `init` writes, for the packages in `folders`.
std::vector<config::SourceFile> starter_workflow_files(std::vector<std::string> folders);

/// What is left to do before that workflow runs, as a line for the terminal; it may be empty.
std::string starter_workflow_advice();

}  // namespace cumatrix::upkeep
