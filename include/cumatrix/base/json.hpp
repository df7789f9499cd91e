#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cumatrix::json {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD. `indent` -1 gives one line.
std::string dump(const Json& json, int indent = -1);

}  // namespace cumatrix::json
