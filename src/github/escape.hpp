#pragma once

#include <string>
#include <string_view>

#include "cumatrix/base/text.hpp"

namespace cumatrix::github {

/// The text after a command's second `::`.
inline std::string escape_message(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "%", "%25"), "\r", "%0D"), "\n", "%0A");
}

/// The value of one of a command's `key=value` properties.
inline std::string escape_property(std::string_view text) {
  return replace_all(replace_all(escape_message(text), ":", "%3A"), ",", "%2C");
}

}  // namespace cumatrix::github
