#include "cumatrix/model/index_addresses.hpp"

#include "cumatrix/base/text.hpp"

namespace cumatrix {

IndexAddresses::IndexAddresses(const std::string& default_url, const std::vector<std::string>& named) {
  for (const auto& text : named) {
    const auto equals = text.find_first_of("=:/");
    // The text is not quoted back, since it may hold a password.
    if (equals == 0 || equals == std::string::npos || text[equals] != '=' || equals + 1 == text.size()) {
      throw InputError({"--index"}, "wanted NAME=URL", "for the default index, use --index-url");
    }
    m_urls[text.substr(0, equals)] = text.substr(equals + 1);
  }
  if (!default_url.empty()) m_urls[IndexRef::k_default] = default_url;
}

IndexRef IndexAddresses::apply(IndexRef index, const Row& row) const {
  const auto given = m_urls.find(index.name);
  if (given == m_urls.end()) return index;
  index.url = given->second;
  for (const auto* values : {&row.keys, &row.env}) {
    for (const auto& [key, value] : *values) index.url = replace_all(index.url, "{" + key + "}", value);
  }
  return index;
}

}  // namespace cumatrix
