#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/run/run.hpp"

namespace cumatrix::run {

/// HF_TOKEN, PGPASSWORD and AWS_SECRET_ACCESS_KEY; not TOKENIZERS_PARALLELISM or SSH_AUTH_SOCK.
bool is_named_like_a_secret(std::string_view name);

/// What must not reach the results folder, which a workflow uploads with no masking of its own.
class Secrets {
public:
  /// The values of the runner's and the cell's variables that are named like secrets, and the credentials in
  /// any variable, index address and netrc file.
  static Secrets of(const Cell& cell, const Options& options);

  /// Also in the spellings that addresses, XML, JSON and bash's trace give it, and a line at a time.
  void add(std::string_view value);

  /// With *** for each secret, and for the credentials of any address.
  std::string mask(std::string text) const;
  void mask(Result& result) const;
  /// Rewrites each file that holds a secret, but for `result.json` at the top, and follows no link.
  void mask_files(const Path& folder) const;

private:
  void add_credentials(std::string_view text);
  void add_spelling(std::string text);
  std::string mask_tail(std::string text) const;

  std::vector<std::string> m_values;  ///< The longest first, since one may hold another.
};

}  // namespace cumatrix::run
