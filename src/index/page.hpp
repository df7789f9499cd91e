#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/packaging/distribution.hpp"

// Project pages of the Simple Repository API. A page is believed only if it is whole and is that
// project's: anything else would read as "no such wheel". The parsers throw BadResponse.
namespace cumatrix::index {

inline constexpr std::size_t k_page_limit = 64 << 20;

/// `body` may gain capacity.
std::vector<DistributionFile> parse_json_page(std::string& body, std::string_view project,
                                              const std::string& url);
std::vector<DistributionFile> parse_html_page(std::string_view body, std::string_view project,
                                              const std::string& url);

/// A toolkit's manifest, as manifest.hpp describes it.
std::vector<DistributionFile> parse_manifest(const std::string& body, const std::string& url);

/// Makes a page's links absolute, with no fragment or credentials.
class LinkResolver {
public:
  explicit LinkResolver(std::string base) : m_base(std::move(base)) {}

  /// Empty for a link that is not http or https.
  std::string resolve(std::string_view link);

private:
  std::string m_base;
  std::map<std::string, std::string, std::less<>> m_starts;
};

/// In lower case; empty if the text is no SHA-256 digest.
std::string checked_sha256(std::string_view text);
/// Throws BadResponse for a major version beyond 1.
void check_api_version(std::string_view version);

}  // namespace cumatrix::index
