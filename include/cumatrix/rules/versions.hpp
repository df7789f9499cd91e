#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::rules {

/// versions.yml, flattened. A file that pins its toolkits by `release_status` also answers for
/// `cuda.build.version` (current) and `cuda.prev_build.version` (maintenance).
struct Versions {
  static constexpr std::string_view k_prefix = "versions.";  ///< Of its values' names as facts.
  static constexpr const char* k_build = "cuda.build.version";
  static constexpr const char* k_previous_build = "cuda.prev_build.version";

  struct Value {
    std::vector<std::string> items;  ///< One, unless it is a list.
    bool is_list = false;
    std::vector<std::string> keys;  ///< The way to it in the file, as spelt there.
    Location location;
  };

  /// By dotted path in lower case: "cuda.build.version", "python.supported", "python.supported.0".
  std::map<std::string, Value, std::less<>> values;

  /// Null if there is no such value.
  const Value* find(std::string_view path) const;
  /// Empty if there is no such value; a list's items are joined by commas.
  std::string text(std::string_view path) const;
};

}  // namespace cumatrix::rules
