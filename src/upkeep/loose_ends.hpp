#pragma once

#include <string>
#include <vector>

#include "upkeep/bump_target.hpp"

namespace cumatrix::upkeep {

/// What a bump leaves for its user to decide, in words.
std::vector<std::string> loose_ends(const BumpTarget& target, const config::Project& before,
                                    const config::Project& after);

}  // namespace cumatrix::upkeep
