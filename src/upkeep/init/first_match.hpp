#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cumatrix/model/row.hpp"

namespace cumatrix::upkeep {

/// What a row installs does not hang on its machine, though in a small matrix it may seem to.
enum class Choosing : std::uint8_t { installs, runner };

/// A few rules as `{ when: ..., TEXT }`, of which the first that applies gives each row its text. A row whose
/// text is empty gets no rule, or one with `nothing` if the other rows cannot be singled out.
std::vector<std::string> first_match_rules(const std::vector<std::pair<MatrixEntry, std::string>>& wanted,
                                           const std::string& nothing,
                                           Choosing choosing = Choosing::installs);

}  // namespace cumatrix::upkeep
