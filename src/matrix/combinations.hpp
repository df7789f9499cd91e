#pragma once

#include <cstddef>
#include <vector>

#include "cumatrix/matrix/cover.hpp"

namespace cumatrix::matrix {

/// Numbers each combination of values that a model asks for, allowed or not.
class Combinations {
public:
  /// The axes of one kind of combination. Its numbers run from `first`, the last axis varying fastest.
  struct AxisSet {
    std::vector<int> axes;
    int first = 0;
  };
  /// An axis's part in a set: a step of its value moves the combination's number by `stride`.
  struct Part {
    int set = 0;
    int stride = 0;
  };

  /// Throws InputError if there are too many.
  explicit Combinations(const CoverModel& model);

  int size() const { return m_size; }
  const std::vector<AxisSet>& sets() const { return m_sets; }
  const std::vector<Part>& parts_of(int axis) const { return m_parts[axis]; }

  /// The number of the row's combination in each set; -1 where it has k_no_pick.
  std::vector<int> numbers_in(const Picks& row) const;
  std::size_t set_of(int number) const;
  CoverModel::Combination at(int number) const;

private:
  std::vector<int> m_sizes;
  std::vector<AxisSet> m_sets;
  std::vector<std::vector<Part>> m_parts;
  int m_size = 0;
};

/// Which rows a model's forbidden combinations leave.
class AllowedRows {
public:
  explicit AllowedRows(const CoverModel& model);

  /// Whether the row, with this value on this axis, holds nothing forbidden that involves it.
  bool permits(const Picks& row, int axis, int value) const;
  /// Fills the k_no_picks of the axes that anything forbidden names, keeping to `hint` where it can.
  /// False, with the row as it was, if no allowed row has the row's values.
  bool complete(Picks& row, const Picks& hint = {}) const;
  bool can_hold(const CoverModel::Combination& combination) const;

private:
  bool fill(Picks& row, const Picks& hint, std::size_t& steps) const;

  const CoverModel& m_model;
  bool m_none = false;
  std::vector<int> m_bound_axes;
  std::vector<std::vector<std::vector<const CoverModel::Combination*>>> m_by_value;
};

}  // namespace cumatrix::matrix
