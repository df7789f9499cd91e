#pragma once

#include <map>
#include <mutex>
#include <optional>

namespace cumatrix::faults {

/// A table that hooks on many threads may share. It starts afresh when it grows large.
template <typename Key, typename Value>
class Memo {
public:
  /// Gives the value that the key has, which is `value` if it had none.
  Value keep(const Key& key, const Value& value) {
    const std::lock_guard lock(m_mutex);
    if (m_values.size() >= 65536) m_values.clear();
    return m_values.try_emplace(key, value).first->second;
  }

  std::optional<Value> find(const Key& key) {
    const std::lock_guard lock(m_mutex);
    const auto found = m_values.find(key);
    if (found == m_values.end()) return std::nullopt;
    return found->second;
  }

private:
  std::mutex m_mutex;
  std::map<Key, Value> m_values;
};

}  // namespace cumatrix::faults
