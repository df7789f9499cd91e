#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace cumatrix::report {

/// Values by key, with the keys in the order in which they first came.
template <class Value>
class Groups {
public:
  void add(const std::string& key, Value value) {
    const auto place = m_places.emplace(key, m_groups.size());
    if (place.second) m_groups.push_back({key, {}});
    m_groups[place.first->second].second.push_back(std::move(value));
  }

  std::size_t size() const { return m_groups.size(); }
  auto begin() const { return m_groups.begin(); }
  auto end() const { return m_groups.end(); }

  std::vector<std::string> keys() const {
    std::vector<std::string> keys;
    for (const auto& group : m_groups) keys.push_back(group.first);
    return keys;
  }

private:
  std::map<std::string, std::size_t> m_places;
  std::vector<std::pair<std::string, std::vector<Value>>> m_groups;
};

}  // namespace cumatrix::report
