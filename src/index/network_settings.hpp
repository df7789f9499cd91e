#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "index/address.hpp"

namespace cumatrix::index {

/// What the environment and pip's configuration say about reaching servers. Empty means libcurl's default.
struct NetworkSettings {
  std::string proxy;       ///< For every request.
  std::string http_proxy;  ///< For plain HTTP: libcurl ignores HTTP_PROXY in upper case, and pip does not.
  bool has_proxy = false;  ///< One of those, or one that libcurl finds by itself.
  std::string ca_file;
  std::string ca_folder;
  std::string client_certificate;
  std::string netrc;
  std::vector<std::string> no_proxy;       ///< libcurl reads these too, but unlike pip takes no "host:port".
  std::vector<std::string> trusted_hosts;  ///< "host" or "host:port", whose certificates go unchecked.

  static NetworkSettings load();
};

/// From UV_INDEX_<NAME>_USERNAME and _PASSWORD.
std::optional<Credentials> credentials_from_environment(std::string_view index_name);

}  // namespace cumatrix::index
