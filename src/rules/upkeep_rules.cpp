#include "cumatrix/rules/upkeep_rules.hpp"

#include "cumatrix/base/text.hpp"

namespace cumatrix::rules {

std::optional<int> parse_sm(std::string_view text) {
  const auto word = replace_all(to_lower(text), "sm_", "sm");
  const auto number = parse_integer(word.starts_with("sm") ? word.substr(2) : word);
  return number && *number >= 10 && *number < 1000 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

}  // namespace cumatrix::rules
