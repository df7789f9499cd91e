#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cumatrix/model/row.hpp"

namespace cumatrix::report {

using Json = nlohmann::ordered_json;

inline Json json_object(const KeyValues& values) {
  auto object = Json::object();
  for (const auto& [key, value] : values) object[key] = value;
  return object;
}

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cumatrix::report
