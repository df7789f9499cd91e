#pragma once

#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/model/tier_coverage.hpp"

namespace cumatrix::matrix {

/// For the named tiers, or all. Throws InputError for a tier that has no rows.
std::vector<TierCoverage> cover_tiers(const config::Project& project, const std::vector<std::string>& tiers,
                                      std::size_t strength);

}  // namespace cumatrix::matrix
