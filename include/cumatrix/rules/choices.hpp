#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/cell.hpp"

// Values that are one of a few words, in any letter case. Each throws InputError at `origin`.
namespace cumatrix::rules {

/// "did you mean x?" if one of the words is near; else all of them, if they are few.
std::string remedy_among(std::string_view typed, const std::vector<std::string>& words);

/// Gives the word as `words` spell it.
const std::string& parse_word(std::string_view text, const std::vector<std::string>& words,
                              const Location& origin);
bool parse_flag(std::string_view text, const Location& origin);
std::string parse_tma_builder(std::string_view text, const Location& origin);
Strategy parse_strategy(std::string_view text, const Location& origin);

/// Equal but for letter case, and `-` for `_`.
bool same_word(std::string_view a, std::string_view b);

}  // namespace cumatrix::rules
