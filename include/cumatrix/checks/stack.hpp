#pragma once

#include <string>
#include <vector>

#include "cumatrix/checks/finding.hpp"
#include "cumatrix/checks/needs.hpp"
#include "cumatrix/model/package_facts.hpp"

namespace cumatrix::checks {

/// Finds what is wrong with an environment that installs cleanly and then fails, or tests the wrong thing.
Findings check_stack(const Declared& declared, const Row& row, const std::vector<Package>& packages,
                     const Needs& needs, const PackageFacts& facts);

}  // namespace cumatrix::checks
