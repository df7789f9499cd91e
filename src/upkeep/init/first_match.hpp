#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cumatrix/model/row.hpp"

namespace cumatrix::upkeep {

/// A few rules as `{ when: ..., TEXT }`, of which the first that applies gives each row its text. A row whose
/// text is empty gets no rule, or one with `nothing` if the other rows cannot be singled out.
std::vector<std::string> first_match_rules(const std::vector<std::pair<MatrixEntry, std::string>>& wanted,
                                           const std::string& nothing);

}  // namespace cumatrix::upkeep
