#pragma once

#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/model/cell.hpp"

namespace cumatrix::matrix {

/// The options as typed. A cell must be in one of the tiers, on one of the platforms, be one of the
/// cells, and meet every `where`.
struct Selection {
  std::vector<std::string> tiers;
  std::vector<std::string> platforms;
  std::vector<std::string> cells;  ///< Any unique part of an id.
  std::vector<std::string> where;  ///< "GPU=l4,t4", "cuda_major>=13"; not split at commas.

  /// Whether it may leave out some of a tier's cells on a platform.
  bool partial() const { return !cells.empty() || !where.empty(); }
  /// "--tier nightly --where GPU=l4"; empty for all.
  std::string to_string() const;
};

/// Keeps file order. Throws InputError, naming the option, if it selects nothing.
std::vector<Cell> select(const config::Project& project, std::vector<Cell> cells, const Selection& selection);

}  // namespace cumatrix::matrix
