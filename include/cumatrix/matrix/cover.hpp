#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "cumatrix/config/matrix_file.hpp"

namespace cumatrix::matrix {

/// A row as one value's position on each axis.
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

/// As few rows as it finds that hold all the combinations of `rows` and no others; never more than those.
std::vector<Picks> shrink(const CoverModel& model, const std::vector<Picks>& rows);

struct Coverage {
  std::size_t allowed = 0;  ///< The combinations that an allowed row can hold, or that a given row does.
  std::vector<CoverModel::Combination> missing;
  /// Positions in CoverModel::given: without all of these together, the rest hold as much.
  std::vector<std::size_t> spare_rows;
};

/// What the given rows hold.
Coverage coverage_of(const CoverModel& model);

}  // namespace cumatrix::matrix
