#include "cumatrix/base/json.hpp"

std::string cumatrix::json::dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}
