#pragma once

#include <map>
#include <set>
#include <string>

#include "config/reader.hpp"
#include "cumatrix/model/row.hpp"

namespace cumatrix::config {

/// Reads the keys and values of rows into their usual spelling.
class RowReader {
public:
  static constexpr const char* k_env = "ENV";

  /// Each key that it meets is added to `names`.
  RowReader(Reader& reader, std::set<std::string>& names, const std::set<std::string>& declared)
      : m_reader(reader), m_names(names), m_declared(declared) {}

  /// A whole row, or some keys of one.
  Row row(const Node& node);
  /// A known key in upper case, and any other as the file first spelt it. For a misspelling, it
  /// notes a fault and gives the key that was meant; for what cannot be a key, nothing.
  std::string key(const Node& node);
  std::string env_key(const Node& node);
  void add(KeyValues& to, const std::string& key, const Node& value);
  /// Notes a fault for each of ARCH, PY_VER and CUDA_VER that is not among the keys.
  void require_keys(const Node& node, const std::vector<std::string>& keys);

private:
  Reader& m_reader;
  std::set<std::string>& m_names;
  const std::set<std::string>& m_declared;
  std::map<std::string, std::string> m_spellings;  ///< Of sound keys, by their upper case.
};

}  // namespace cumatrix::config
