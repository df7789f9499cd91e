#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cumatrix::index {

struct Credentials {
  std::string user;
  std::string password;
};

/// An http or https URL with its credentials taken out and its fragment dropped.
struct Address {
  std::string url;
  std::string origin;  ///< "https://host:443": what messages call a server.
  std::string host;
  std::optional<Credentials> credentials;

  /// `reference` may be relative if there is a `base`.
  static std::optional<Address> parse(std::string_view reference, const std::string& base = {});
  std::string url_with_user(const std::string& user) const;
  bool is_secure() const { return origin.starts_with("https:"); }
};

/// `url` with a slash at the end of its path.
std::string as_folder(std::string_view url);

/// `url` with `suffix` at the end of its path, before any query.
std::string extend_path(std::string_view url, std::string_view suffix);

/// A plus sign stays a plus sign.
std::string percent_decode(std::string_view text);

}  // namespace cumatrix::index
