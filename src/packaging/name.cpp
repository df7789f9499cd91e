#include "cumatrix/packaging/name.hpp"

#include <algorithm>

#include "packaging/cursor.hpp"

namespace cumatrix {

std::string normalize_name(std::string_view name) {
  std::string result;
  result.reserve(name.size());
  for (const char c : name) {
    if (!scan::is_separator(c)) {
      result += scan::lower(c);
    } else if (!result.ends_with('-')) {
      result += '-';
    }
  }
  return result;
}

bool is_valid_name(std::string_view name) {
  return !name.empty() && scan::is_alnum(name.front()) && scan::is_alnum(name.back()) &&
         std::all_of(name.begin(), name.end(), scan::is_name_char);
}

}  // namespace cumatrix
