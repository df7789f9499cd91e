#include "index/address.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "cumatrix/base/text.hpp"

namespace cumatrix::index {
namespace {

using Url = std::unique_ptr<CURLU, void (*)(CURLU*)>;

std::string url_part(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url, part, &text, flags);
  std::string result = text ? text : "";
  curl_free(text);
  return result;
}

/// pip takes blanks, and an @ in a user name or password, as they are.
std::string as_curl_takes_it(std::string_view reference) {
  const std::string text = replace_all(trim(reference), " ", "%20");
  const auto scheme = text.find("://");
  const auto at =
      scheme == std::string::npos ? scheme : text.rfind('@', text.find_first_of("/?#", scheme + 3));
  return at == std::string::npos ? text : replace_all(text.substr(0, at), "@", "%40") + text.substr(at);
}

}  // namespace

std::optional<Address> Address::parse(std::string_view reference, const std::string& base) {
  const Url owner(curl_url(), curl_url_cleanup);
  CURLU* url = owner.get();
  if (!base.empty() && curl_url_set(url, CURLUPART_URL, base.c_str(), 0) != CURLUE_OK) {
    return std::nullopt;
  }
  if (curl_url_set(url, CURLUPART_URL, as_curl_takes_it(reference).c_str(), 0) != CURLUE_OK) {
    return std::nullopt;
  }
  const std::string scheme = url_part(url, CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    return std::nullopt;
  }
  Address address;
  address.host = to_lower(url_part(url, CURLUPART_HOST));
  address.origin = scheme + "://" + address.host + ':' + url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
  Credentials credentials{.user = percent_decode(url_part(url, CURLUPART_USER)),
                          .password = percent_decode(url_part(url, CURLUPART_PASSWORD))};
  if (!credentials.user.empty() || !credentials.password.empty()) {
    address.credentials = std::move(credentials);
  }
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_FRAGMENT}) {
    curl_url_set(url, part, nullptr, 0);
  }
  address.url = url_part(url, CURLUPART_URL);
  return address;
}

std::string Address::url_with_user(const std::string& user) const {
  const Url owner(curl_url(), curl_url_cleanup);
  curl_url_set(owner.get(), CURLUPART_URL, url.c_str(), 0);
  curl_url_set(owner.get(), CURLUPART_USER, user.c_str(), CURLU_URLENCODE);
  return url_part(owner.get(), CURLUPART_URL);
}

std::string as_folder(std::string_view url) {
  return extend_path(url, url.substr(0, url.find('?')).ends_with('/') ? "" : "/");
}

std::string extend_path(std::string_view url, std::string_view suffix) {
  return std::string(url).insert(std::min(url.find('?'), url.size()), suffix);
}

std::string percent_decode(std::string_view text) {
  if (text.find('%') == std::string_view::npos) {
    return std::string(text);
  }
  int size = 0;
  char* decoded = curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size);
  std::string result(decoded ? decoded : "", static_cast<std::size_t>(size));
  curl_free(decoded);
  return result;
}

}  // namespace cumatrix::index
