#pragma once

#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/matrix/cover.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::matrix {

/// Every row in file order, repeats too; in a product the last axis varies fastest. Rows have the
/// line of their block, and not yet the rules' defaults. Throws InputError past the limit on cells.
std::vector<MatrixEntry> expand(const config::Project& project);

/// The cells of expand(). A row that repeats another is left out, and `warnings` says so. Throws one
/// InputError for all the rules that make no sense for some row.
std::vector<Cell> make_cells(const config::Project& project, const rules::HasWheel& has_wheel,
                             std::vector<Diagnostic>& warnings);

/// These take a block that is a product.
MatrixEntry entry_of(const config::Block& block, const Picks& picks);
/// The combinations that one of its excludes forbids; none if it matches nothing.
std::vector<CoverModel::Combination> forbidden_by(const config::Project& project, const config::Block& block,
                                                  const rules::Selector& exclude);

}  // namespace cumatrix::matrix
