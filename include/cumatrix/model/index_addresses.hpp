#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/model/row.hpp"
#include "cumatrix/packaging/index_ref.hpp"

namespace cumatrix {

/// The addresses given by --index-url and --index. They hold for one command and enter no plan, so
/// that a plan made against one mirror runs against another.
class IndexAddresses {
public:
  IndexAddresses() = default;
  /// Each of `named` is NAME=URL, where the URL may hold a row's keys as {KEY}. Throws InputError.
  IndexAddresses(const std::string& default_url, const std::vector<std::string>& named);

  /// The index, at the address given for it if there is one.
  IndexRef apply(IndexRef index, const Row& row) const;
  const std::map<std::string, std::string>& by_name() const { return m_urls; }

private:
  std::map<std::string, std::string> m_urls;
};

}  // namespace cumatrix
