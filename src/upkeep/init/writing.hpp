#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cumatrix/base/text.hpp"

// What the parts of `init` share.
namespace cumatrix::upkeep {

/// For the terminal: what was left out, assumed or not understood.
struct Notes {
  std::vector<std::string> lines;

  /// Each is said once.
  void add(const std::string& line) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
};

inline std::string single_quoted(const std::string& text) {
  return "'" + replace_all(replace_all(printable(text), "\n", " "), "'", "''") + "'";
}

inline std::string flow_list(std::vector<std::string> items) {
  for (auto& item : items) item = single_quoted(item);
  return "[" + join(items, ", ") + "]";
}

inline std::string one_or_list(const std::vector<std::string>& items) {
  return items.size() == 1 ? single_quoted(items.front()) : flow_list(items);
}

}  // namespace cumatrix::upkeep
