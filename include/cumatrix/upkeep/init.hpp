#pragma once

#include <vector>

#include "cumatrix/config/project.hpp"

namespace cumatrix::upkeep {

/// The three files, a workflow and its action, for the packages whose pyproject.toml is in the working
/// directory or up to three folders below it. Throws InputError if there is none. The pins follow
/// `kept_rows`, if a matrix is there already.
std::vector<config::SourceFile> starter_files(const std::vector<MatrixEntry>& kept_rows,
                                              const PackageFacts::Starter& starter);

}  // namespace cumatrix::upkeep
