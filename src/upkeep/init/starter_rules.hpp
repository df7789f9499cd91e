#pragma once

#include "upkeep/init/found_package.hpp"

namespace cumatrix::upkeep {

/// The text of a rules file in which each rule applies to some of the rows.
std::string starter_rules(const std::vector<FoundPackage>& packages, const std::vector<MatrixEntry>& rows,
                          const PackageFacts& facts, Notes& notes);

}  // namespace cumatrix::upkeep
