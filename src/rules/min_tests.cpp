#include "cumatrix/rules/min_tests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::rules {

MinTests parse_min_tests(const std::string& text, const Location& location) {
  constexpr long long k_most = 1'000'000'000;
  const auto typed = trim(text);
  if (const auto count = parse_integer(typed); count && *count >= 0 && *count <= k_most)
    return {.percent = 0, .count = static_cast<int>(*count)};
  const std::string number(typed.ends_with('%') ? trim(typed.substr(0, typed.size() - 1)) : "");
  const auto is_digits = [](const std::string& part) {
    return !part.empty() && part.size() < 10 && part.find_first_not_of("0123456789") == std::string::npos;
  };
  if (const auto parts = split(number, '.');
      !parts.empty() && parts.size() <= 2 && std::ranges::all_of(parts, is_digits)) {
    if (const double percent = std::stod(number); percent <= 100)
      return {.percent = percent, .count = percent > 0 ? 1 : 0};
  }
  throw InputError(location, fmt::format("'{}' is neither a number of tests nor a share of them", text),
                   "write it as 200, or as 5%");
}

}  // namespace cumatrix::rules
