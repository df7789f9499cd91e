#include "cumatrix/model/row.hpp"

namespace cumatrix {

const std::string* find_value(const KeyValues& values, std::string_view key) {
  for (const auto& [name, value] : values) {
    if (name == key) return &value;
  }
  return nullptr;
}

void set_value(KeyValues& values, std::string_view key, std::string value) {
  for (auto& [name, old] : values) {
    if (name == key) {
      old = std::move(value);
      return;
    }
  }
  values.emplace_back(key, std::move(value));
}

std::string Row::get(std::string_view key) const {
  const auto* value = find_value(keys, key);
  if (!value) value = find_value(env, key);
  return value ? *value : "";
}

void Row::set(std::string_view key, std::string value) {
  set_value(!find_value(keys, key) && find_value(env, key) ? env : keys, key, std::move(value));
}

}  // namespace cumatrix
