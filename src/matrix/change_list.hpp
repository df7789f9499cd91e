#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "cumatrix/model/diff.hpp"

namespace cumatrix::matrix {

using Named = std::map<std::string, std::string>;

/// Gathers equal changes, in the order of their subjects.
class ChangeList {
public:
  void compare(const Named& before, const Named& after, const std::string& id) {
    for (const auto& [name, old] : before) {
      const auto now = after.find(name);
      if (now == after.end() || now->second != old)
        m_cells[{name, old, now == after.end() ? "" : now->second}].push_back(id);
    }
    for (const auto& [name, now] : after) {
      if (!before.contains(name)) m_cells[{name, "", now}].push_back(id);
    }
  }

  std::vector<Diff::Change> changes() const {
    std::vector<Diff::Change> all;
    for (const auto& [key, cells] : m_cells)
      all.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), cells});
    return all;
  }

private:
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> m_cells;
};

}  // namespace cumatrix::matrix
