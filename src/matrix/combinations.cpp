#include "matrix/combinations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace cumatrix::matrix {
namespace {

constexpr int k_max_combinations = 1'000'000;
constexpr std::size_t k_max_axis_sets = 50'000;
constexpr std::size_t k_max_completion_steps = 1'000'000;

InputError too_large_to_cover(const CoverModel& model) {
  return {model.location,
          fmt::format("this asks to cover more than {} combinations, or {} sets of axes", k_max_combinations,
                      k_max_axis_sets),
          "lower the strength, or keep the high one for a group of a few axes"};
}

void add_subsets(const CoverModel& model, const std::vector<std::size_t>& axes, std::size_t from,
                 std::size_t size, std::vector<int>& chosen, std::set<std::vector<int>>& subsets) {
  if (chosen.size() == size) {
    subsets.insert(chosen);
    if (subsets.size() > k_max_axis_sets) throw too_large_to_cover(model);
    return;
  }
  for (std::size_t i = from; i + size - chosen.size() <= axes.size(); ++i) {
    chosen.push_back(static_cast<int>(axes[i]));
    add_subsets(model, axes, i + 1, size, chosen, subsets);
    chosen.pop_back();
  }
}

}  // namespace

Combinations::Combinations(const CoverModel& model) : m_sizes(model.sizes), m_parts(model.sizes.size()) {
  auto groups = model.groups;
  groups.push_back({std::vector<std::size_t>(m_sizes.size()), model.strength});
  std::iota(groups.back().axes.begin(), groups.back().axes.end(), std::size_t{0});
  std::set<std::vector<int>> subsets;
  for (const auto& group : groups) {
    std::vector<int> chosen;
    const auto size = std::min(group.strength, group.axes.size());
    if (size > 0) add_subsets(model, group.axes, 0, size, chosen, subsets);
  }
  for (const auto& axes : subsets) {
    long long stride = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      m_parts[*axis].push_back({static_cast<int>(m_sets.size()), static_cast<int>(stride)});
      stride *= m_sizes[*axis];
      if (m_size + stride > k_max_combinations) throw too_large_to_cover(model);
    }
    m_sets.push_back({axes, m_size});
    m_size += static_cast<int>(stride);
  }
}

std::vector<int> Combinations::numbers_in(const Picks& row) const {
  std::vector<int> numbers;
  numbers.reserve(m_sets.size());
  for (const auto& set : m_sets) {
    int number = 0;
    bool whole = true;
    for (const int axis : set.axes) {
      number = number * m_sizes[axis] + row[axis];
      whole &= row[axis] != k_no_pick;
    }
    numbers.push_back(whole ? set.first + number : -1);
  }
  return numbers;
}

std::size_t Combinations::set_of(int number) const {
  const auto before = [](int wanted, const AxisSet& set) { return wanted < set.first; };
  return static_cast<std::size_t>(std::upper_bound(m_sets.begin(), m_sets.end(), number, before) -
                                  m_sets.begin()) -
         1;
}

CoverModel::Combination Combinations::at(int number) const {
  const auto& set = m_sets[set_of(number)];
  CoverModel::Combination combination(set.axes.size());
  number -= set.first;
  for (auto i = set.axes.size(); i-- > 0; number /= m_sizes[set.axes[i]]) {
    combination[i] = {set.axes[i], number % m_sizes[set.axes[i]]};
  }
  return combination;
}

AllowedRows::AllowedRows(const CoverModel& model) : m_model(model) {
  for (const int size : model.sizes) m_by_value.emplace_back(size);
  std::set<int> bound;
  for (const auto& forbidden : model.forbidden) {
    m_none |= forbidden.empty();
    for (const auto& [axis, value] : forbidden) {
      m_by_value[axis][value].push_back(&forbidden);
      bound.insert(axis);
    }
  }
  m_bound_axes.assign(bound.begin(), bound.end());
}

bool AllowedRows::permits(const Picks& row, int axis, int value) const {
  const auto is_held = [&](const std::pair<int, int>& pick) {
    return pick.first == axis || row[pick.first] == pick.second;
  };
  const auto& suspects = m_by_value[axis][value];
  return std::none_of(suspects.begin(), suspects.end(), [&](const CoverModel::Combination* forbidden) {
    return std::all_of(forbidden->begin(), forbidden->end(), is_held);
  });
}

bool AllowedRows::complete(Picks& row, const Picks& hint) const {
  const auto is_refused = [&](int axis) { return row[axis] != k_no_pick && !permits(row, axis, row[axis]); };
  std::size_t steps = 0;
  return !m_none && std::none_of(m_bound_axes.begin(), m_bound_axes.end(), is_refused) &&
         fill(row, hint, steps);
}

bool AllowedRows::can_hold(const CoverModel::Combination& combination) const {
  if (m_model.forbidden.empty()) return true;
  Picks row(m_model.sizes.size(), k_no_pick);
  for (const auto& [axis, value] : combination) row[axis] = value;
  return complete(row);
}

/// Backtracks, always on the open axis with the fewest values left, so that dead ends show early.
bool AllowedRows::fill(Picks& row, const Picks& hint, std::size_t& steps) const {
  if (++steps > k_max_completion_steps) {
    throw InputError(m_model.location, "the excludes are too entangled to tell which rows they allow",
                     "split the block");
  }
  int tightest = k_no_pick;
  std::vector<int> fewest, values;
  for (const int axis : m_bound_axes) {
    if (row[axis] != k_no_pick) continue;
    values.clear();
    for (int i = 0, size = m_model.sizes[axis]; i < size; ++i) {
      const int value = hint.empty() ? i : (hint[axis] + i) % size;
      if (permits(row, axis, value)) values.push_back(value);
    }
    if (tightest == k_no_pick || values.size() < fewest.size()) {
      tightest = axis;
      fewest = values;
    }
    if (fewest.size() <= 1) break;
  }
  if (tightest == k_no_pick) return true;
  for (const int value : fewest) {
    row[tightest] = value;
    if (fill(row, hint, steps)) return true;
  }
  row[tightest] = k_no_pick;
  return false;
}

}  // namespace cumatrix::matrix
