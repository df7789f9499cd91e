#pragma once

#include <string>

namespace cumatrix {

/// The address without its user and password, and otherwise as written. It need not be valid: a password with
/// an unescaped `@`, `?` or `#` goes too.
inline std::string without_credentials(std::string url) {
  const auto scheme = url.find("://");
  const auto host = scheme == std::string::npos ? 0 : scheme + 3;
  const auto at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.erase(host, at + 1 - host);
}

}  // namespace cumatrix
