#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/row.hpp"

namespace cumatrix {

/// How well the rows of one tier, on one OS, cover the values that they use.
struct TierCoverage {
  Os os = Os::linux;
  std::string tier;
  std::size_t strength = 2;
  std::vector<std::string> keys;  ///< Those that vary; "ENV.MODE" for a key of ENV.
  std::vector<MatrixEntry> rows;
  /// Combinations that a row could hold: on a machine that the tier uses, with a toolkit that suits
  /// it, a mode and torch that it has, and no exclude against it.
  std::size_t allowed = 0;
  std::vector<KeyValues> missing;       ///< An empty value means that the key is left out.
  std::vector<std::size_t> spare_rows;  ///< Places in `rows`; all of them can go together.
  std::vector<Row> smaller;             ///< Holds just the combinations that `rows` do.
  std::vector<Row> to_add;              ///< With `rows`, holds all that are allowed.
};

}  // namespace cumatrix
