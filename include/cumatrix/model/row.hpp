#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {

/// A small map that keeps the order in which the user wrote it.
using KeyValues = std::vector<std::pair<std::string, std::string>>;

/// Null if the key is absent.
const std::string* find_value(const KeyValues& values, std::string_view key);
/// Replaces the key's value in place, or appends it.
void set_value(KeyValues& values, std::string_view key, std::string value);

/// One row of the matrix. Known keys are in upper case and their values in the usual spelling.
struct Row {
  KeyValues keys;
  KeyValues env;  ///< The map ENV.

  /// From `keys`, else from `env`, else empty.
  std::string get(std::string_view key) const;
  /// Changes the key where it stands, in `env` too; a new key goes to `keys`.
  void set(std::string_view key, std::string value);
  bool operator==(const Row&) const = default;
};

/// A row in its place in the matrix, before any rule has been applied.
struct MatrixEntry {
  std::string os;  ///< "linux" or "windows".
  std::string tier;
  Row row;
  Location origin;

  bool operator==(const MatrixEntry&) const = default;
};

}  // namespace cumatrix
