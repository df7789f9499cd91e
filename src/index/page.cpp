#include "index/page.hpp"

#include <array>
#include <cstdint>

#include "cumatrix/base/text.hpp"
#include "index/address.hpp"
#include "index/http.hpp"

namespace cumatrix::index {
namespace {

/// How much of a link decides where it points: its scheme and host, or its leading "/" or "../".
std::size_t start_length(std::string_view link) {
  if (const auto colon = link.find(':'); link.starts_with("//") || colon < link.find_first_of("/?")) {
    const auto end = link.find('/', link.starts_with("//") ? 2 : colon + 3);
    return end == std::string_view::npos ? link.size() : end + 1;
  }
  return link.substr(0, link.find_first_not_of("./")).rfind('/') + 1;
}

}  // namespace

// Thousands of links share a few starts, and only those go through the URL parser.
std::string LinkResolver::resolve(std::string_view link) {
  link = trim(link.substr(0, link.find('#')));
  const std::string_view start = link.substr(0, start_length(link));
  auto known = m_starts.find(start);
  if (known == m_starts.end()) {
    const auto address = Address::parse(std::string(start) + 'x', m_base);
    const bool usable = address && address->url.ends_with("/x");
    known = m_starts.emplace(start, usable ? address->url.substr(0, address->url.size() - 1) : "").first;
  }
  if (known->second.empty()) {
    return {};
  }
  std::string url;
  url.reserve(known->second.size() + link.size() - start.size());
  url.append(known->second).append(link.substr(start.size()));
  return url;
}

std::string checked_sha256(std::string_view text) {
  std::array<char, 64> digest{};
  if (text.size() != digest.size()) {
    return {};
  }
  // A fixed count and no branch, so that it vectorises: a page has thousands of these.
  std::uint8_t faults = 0;
  for (std::size_t i = 0; i < digest.size(); ++i) {
    digest[i] = static_cast<char>(text[i] | 0x20);
    const bool digit = static_cast<std::uint8_t>(text[i] - '0') < 10;
    const bool letter = static_cast<std::uint8_t>(digest[i] - 'a') < 6;
    faults |= static_cast<std::uint8_t>(digit == letter);
  }
  return faults == 0 ? std::string(digest.data(), digest.size()) : std::string();
}

void check_api_version(std::string_view version) {
  if (const auto major = parse_integer(version.substr(0, version.find('.'))); major && *major > 1) {
    throw BadResponse(
        "speaks version " + std::to_string(*major) + " of the Simple API, and cumatrix version 1",
        BadResponse::Retry::no);
  }
}

}  // namespace cumatrix::index
