#pragma once

#include <string>
#include <vector>

#include "cumatrix/checks/finding.hpp"
#include "cumatrix/model/package_facts.hpp"

namespace cumatrix::checks {

/// Finds what is wrong with an environment that installs cleanly and then fails, or tests the wrong thing.
/// `torch_needs` names the packages that its torch asks for: a wheel from the default index tells its CUDA by
/// nothing else.
Findings check_stack(const Declared& declared, const std::vector<Package>& packages,
                     const std::vector<std::string>& torch_needs, const PackageFacts& facts);

}  // namespace cumatrix::checks
