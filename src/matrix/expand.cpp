#include "cumatrix/matrix/expand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::matrix {
namespace {

using config::Block;
using config::k_max_cells;
using config::Project;

/// The values that each of some axes may take.
using Ranges = std::map<int, std::vector<int>>;

/// Stops counting just past the limit.
std::size_t combinations_in(const Ranges& ranges) {
  std::size_t count = 1;
  for (const auto& range : ranges) count = std::min(count * range.second.size(), k_max_cells + 1);
  return count;
}

/// Axes outside `ranges` stay at their first value. The last axis varies fastest.
template <typename Visit>
void for_each_combination(const Block& block, const Ranges& ranges, const Visit& visit) {
  Picks picks(block.product->axes.size());
  for (std::size_t number = 0, count = combinations_in(ranges); number < count; ++number) {
    std::size_t rest = number;
    for (auto range = ranges.rbegin(); range != ranges.rend(); ++range) {
      picks[range->first] = range->second[rest % range->second.size()];
      rest /= range->second.size();
    }
    visit(picks);
  }
}

template <typename Wanted>
Ranges ranges_of(const Block& block, const Wanted& wanted) {
  Ranges ranges;
  const auto& axes = block.product->axes;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!wanted(axes[axis])) continue;
    auto& values = ranges[static_cast<int>(axis)];
    values.resize(axes[axis].values.size());
    std::iota(values.begin(), values.end(), 0);
  }
  return ranges;
}

Ranges whole_product(const Block& block) {
  return ranges_of(block, [](const config::Axis&) { return true; });
}

std::set<std::string> keys_of(const config::Axis& axis) {
  std::set<std::string> keys;
  for (const Row& value : axis.values) {
    for (const auto* part : {&value.keys, &value.env}) {
      for (const auto& pair : *part) keys.insert(pair.first);
    }
  }
  return keys;
}

Ranges ranges_seen_by(const Project& project, const Block& block, const rules::Condition& condition) {
  std::set<std::string> names = {condition.key};
  for (const auto& pattern : condition.patterns) {
    for (const auto& piece : pattern.pieces) names.insert(piece.name);
  }
  names = rules::inputs_of(project.rules, std::move(names));
  return ranges_of(block, [&](const config::Axis& axis) {
    const auto keys = keys_of(axis);
    return axis.values.size() > 1 &&
           std::any_of(keys.begin(), keys.end(), [&](const auto& key) { return names.contains(key); });
  });
}

void check_room(std::size_t cells, const Block& block) {
  if (cells <= k_max_cells) return;
  throw InputError(block.entry.origin,
                   fmt::format("with this, the matrix has more than {} cells", k_max_cells),
                   "use fewer values, or `cover: 2` for just enough rows to hold every pair");
}

std::vector<MatrixEntry> expand_product(const Project& project, const Block& block) {
  std::vector<MatrixEntry> entries;
  const auto& excludes = block.product->excludes;
  for_each_combination(block, whole_product(block), [&](const Picks& picks) {
    MatrixEntry entry = entry_of(block, picks);
    if (!excludes.empty()) {
      const rules::Facts facts(project.rules, project.versions, entry);
      if (std::any_of(excludes.begin(), excludes.end(), [&](const auto& e) { return facts.matches(e); }))
        return;
    }
    entries.push_back(std::move(entry));
  });
  return entries;
}

/// A row that leaves a key to its default has the axis value that spells the default out.
Picks picks_of(const Project& project, const config::Product& product, const MatrixEntry& entry) {
  rules::Facts facts(project.rules, project.versions, entry);
  Picks picks;
  for (const auto& axis : product.axes) {
    const auto keys = keys_of(axis);
    const auto found = std::find_if(axis.values.begin(), axis.values.end(), [&](const Row& value) {
      return std::all_of(keys.begin(), keys.end(), [&](const auto& key) {
        return value.get(key) == entry.row.get(key) || value.get(key) == facts.get(key);
      });
    });
    picks.push_back(found == axis.values.end() ? k_no_pick : static_cast<int>(found - axis.values.begin()));
  }
  return picks;
}

std::vector<std::vector<double>> costs_of(const Project& project, const config::Product& product) {
  auto by_gpu = product.cover->costs;
  by_gpu.insert(project.rules.costs.begin(), project.rules.costs.end());
  std::vector<std::vector<double>> costs;
  if (by_gpu.empty()) return costs;
  for (const auto& axis : product.axes) {
    costs.emplace_back();
    for (const Row& value : axis.values) {
      const auto cost = by_gpu.find(value.get(row_key::gpu));
      costs.back().push_back(cost == by_gpu.end() ? 1 : cost->second);
    }
  }
  return costs;
}

/// `rows` holds those of each block that has been expanded so far.
std::vector<MatrixEntry> expand_cover(const Project& project, const Block& block,
                                      const std::vector<std::vector<MatrixEntry>>& rows) {
  const config::Product& product = *block.product;
  CoverModel model{.strength = product.cover->strength,
                   .groups = product.cover->groups,
                   .costs = costs_of(project, product),
                   .location = block.entry.origin};
  for (const auto& axis : product.axes) model.sizes.push_back(static_cast<int>(axis.values.size()));
  for (const auto& exclude : product.excludes) {
    const auto forbidden = forbidden_by(project, block, exclude);
    model.forbidden.insert(model.forbidden.end(), forbidden.begin(), forbidden.end());
  }
  for (const auto& others : rows) {
    for (const auto& other : others) {
      if (other.os == block.entry.os && other.tier == block.entry.tier)
        model.given.push_back(picks_of(project, product, other));
    }
  }
  std::vector<MatrixEntry> entries;
  for (const auto& picks : cover(model)) entries.push_back(entry_of(block, picks));
  return entries;
}

bool is_cover(const Block& block) {
  return block.product && block.product->cover;
}

bool same_row(const Row& a, const Row& b) {
  return std::is_permutation(a.keys.begin(), a.keys.end(), b.keys.begin(), b.keys.end()) &&
         std::is_permutation(a.env.begin(), a.env.end(), b.env.begin(), b.env.end());
}

}  // namespace

MatrixEntry entry_of(const Block& block, const Picks& picks) {
  MatrixEntry entry = block.entry;
  entry.row.keys.reserve(picks.size());
  for (std::size_t axis = 0; axis < picks.size(); ++axis) {
    const Row& value = block.product->axes[axis].values[picks[axis]];
    entry.row.keys.insert(entry.row.keys.end(), value.keys.begin(), value.keys.end());
    entry.row.env.insert(entry.row.env.end(), value.env.begin(), value.env.end());
  }
  return entry;
}

std::vector<CoverModel::Combination> forbidden_by(const Project& project, const Block& block,
                                                  const rules::Selector& exclude) {
  const auto facts_of = [&](const Picks& picks) {
    return rules::Facts(project.rules, project.versions, entry_of(block, picks));
  };
  Ranges ranges;
  for (const auto& condition : exclude.conditions) {
    const Ranges seen = ranges_seen_by(project, block, condition);
    ranges.insert(seen.begin(), seen.end());
    if (seen.size() != 1) continue;
    // Most conditions look at one axis, and rule out most of its values before any are combined.
    const int axis = seen.begin()->first;
    Picks picks(block.product->axes.size());
    std::erase_if(ranges[axis], [&](int value) {
      picks[axis] = value;
      return !condition.holds(facts_of(picks).lookup());
    });
  }
  if (combinations_in(ranges) > k_max_cells) {
    throw InputError(exclude.location,
                     fmt::format("this exclude spans more than {} combinations", k_max_cells),
                     "name fewer keys in it");
  }
  std::vector<CoverModel::Combination> forbidden;
  for_each_combination(block, ranges, [&](const Picks& picks) {
    if (!facts_of(picks).matches(exclude)) return;
    forbidden.emplace_back();
    for (const auto& range : ranges) forbidden.back().emplace_back(range.first, picks[range.first]);
  });
  return forbidden;
}

std::vector<MatrixEntry> expand(const Project& project) {
  const auto& blocks = project.matrix.blocks;
  std::size_t count = 0;
  for (const Block& block : blocks) {
    if (!is_cover(block))
      check_room(count += block.product ? combinations_in(whole_product(block)) : 1, block);
  }
  // Covers come last, since they count the tier's other rows wherever those stand.
  std::vector<std::vector<MatrixEntry>> rows(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!blocks[i].product) rows[i] = {blocks[i].entry};
    if (blocks[i].product && !is_cover(blocks[i])) rows[i] = expand_product(project, blocks[i]);
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!is_cover(blocks[i])) continue;
    rows[i] = expand_cover(project, blocks[i], rows);
    check_room(count += rows[i].size(), blocks[i]);
  }
  std::vector<MatrixEntry> entries;
  entries.reserve(count);
  for (auto& some : rows) std::move(some.begin(), some.end(), std::back_inserter(entries));
  return entries;
}

std::vector<Cell> make_cells(const Project& project, const rules::HasWheel& has_wheel,
                             std::vector<Diagnostic>& warnings) {
  const auto entries = expand(project);
  std::vector<Cell> cells;
  cells.reserve(entries.size());
  std::unordered_map<std::string, std::size_t> positions;
  std::map<Location, Diagnostic> faults;
  std::set<std::pair<Location, std::string>> warned;
  const auto warn = [&](const Cell& cell, const std::string& message, const char* remedy) {
    if (warned.size() < config::k_max_faults && warned.emplace(cell.entry.origin, remedy).second) {
      warnings.push_back({cell.entry.origin, message, remedy, Severity::warning});
    }
  };
  for (std::size_t i = 0; i < entries.size() && faults.size() < config::k_max_faults; ++i) {
    try {
      Cell cell = rules::make_cell(project.rules, project.versions, entries[i], has_wheel);
      if (cell.steps.empty())
        warn(cell, "no step applies to a row here", "check its keys against the steps' selectors");
      const auto [position, is_new] = positions.emplace(cell.id, cells.size());
      if (is_new) {
        cells.push_back(std::move(cell));
        continue;
      }
      const MatrixEntry& first = cells[position->second].entry;
      if (!same_row(first.row, cell.entry.row)) {
        throw InputError(cell.entry.origin,
                         fmt::format("by chance, a row here has the id of one on line {}", first.origin.line),
                         "add any key to one of them");
      }
      warn(cell, fmt::format("a row here repeats one on line {}, and runs once", first.origin.line),
           "remove one of them");
    } catch (const InputError& error) {
      for (const auto& fault : error.diagnostics()) faults.emplace(fault.location, fault);
    }
  }
  if (faults.empty()) return cells;
  std::vector<Diagnostic> all;
  for (auto& fault : faults) all.push_back(std::move(fault.second));
  throw InputError(std::move(all));
}

}  // namespace cumatrix::matrix
