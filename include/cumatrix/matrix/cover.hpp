#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "cumatrix/config/matrix_file.hpp"

namespace cumatrix::matrix {

/// A row as one value's place on each axis.
using Picks = std::vector<int>;
constexpr int k_no_pick = -1;

/// A `cover` block as numbers.
struct CoverModel {
  /// Pairs of axis and value, by ascending axis.
  using Combination = std::vector<std::pair<int, int>>;

  std::vector<int> sizes;  ///< Of the axes; each at least 1.
  std::size_t strength = 2;
  std::vector<config::CoverOptions::Group> groups;
  /// No row may hold all of one of these. An empty one forbids every row.
  std::vector<Combination> forbidden;
  /// The tier's other rows, with k_no_pick where a row's value is not on the axis.
  std::vector<Picks> given;
  /// By axis and value; a row costs their product. Empty if no costs are set.
  std::vector<std::vector<double>> costs;
  Location location;
};

/// Few rows that, with those given, hold every combination of `strength` values that an allowed row
/// can hold. The same on every host. Throws InputError for a model beyond the limits.
std::vector<Picks> cover(const CoverModel& model);

}  // namespace cumatrix::matrix
