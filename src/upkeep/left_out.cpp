#include "upkeep/left_out.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::upkeep {
namespace {

bool is_part_of(const Row& part, const Row& row) {
  const auto is_shared = [&](const auto& pair) { return row.get(pair.first) == pair.second; };
  return std::ranges::all_of(part.keys, is_shared) && std::ranges::all_of(part.env, is_shared);
}

/// How many of the row's keys the block gives, apart from its excludes; 0 if it cannot give that row.
std::size_t keys_given_by(const config::Block& block, const MatrixEntry& entry) {
  const auto keys_in = [&](const Row& part) {
    return is_part_of(part, entry.row) ? std::optional(part.keys.size() + part.env.size()) : std::nullopt;
  };
  if (block.entry.os != entry.os || block.entry.tier != entry.tier) return 0;
  if (!block.product) return keys_in(block.entry.row).value_or(0);
  std::size_t count = 0;
  for (const auto& axis : block.product->axes) {
    std::optional<std::size_t> most;
    for (const auto& value : axis.values) most = std::max(most, keys_in(value));
    if (!most) return 0;
    count += *most;
  }
  return count;
}

/// Several blocks may share a line, and the keys of one be among those of another.
std::size_t block_of_entry(const config::Project& project, const MatrixEntry& entry) {
  const auto& blocks = project.matrix.blocks;
  const auto found = std::ranges::max_element(blocks, {}, [&](const config::Block& block) {
    return block.entry.origin == entry.origin ? keys_given_by(block, entry) : 0;
  });
  return static_cast<std::size_t>(found - blocks.begin());
}

/// Leaves out each condition without which the selector still matches none of `others`.
KeyValues shortest_selector(KeyValues selector, const std::vector<KeyValues>& others) {
  for (auto i = selector.size(); i-- > 0;) {
    auto shorter = selector;
    shorter.erase(shorter.begin() + static_cast<std::ptrdiff_t>(i));
    const auto matches = [&](const KeyValues& row) { return std::ranges::includes(row, shorter); };
    if (std::ranges::none_of(others, matches)) selector = std::move(shorter);
  }
  return selector;
}

}  // namespace

std::size_t block_of(const config::Project& project, const Cell& cell) {
  return block_of_entry(project, cell.entry);
}

LeftOut::LeftOut(const config::Project& project, const BumpTarget& target, const matrix::Selection& selection)
    : m_project(project), m_target(target) {
  const auto typed = selection.to_string();
  std::set<std::string> selected;
  if (std::vector<Diagnostic> repeats; !typed.empty()) {
    for (const auto& cell : matrix::select(project, matrix::make_cells(project, {}, repeats), selection))
      selected.insert(cell.id);
  }
  for (const auto& entry : matrix::expand(project)) {
    if (entry.row.get(target.key) != target.from) continue;
    const auto block = block_of_entry(project, entry);
    const auto values = varying_values(block, entry.row);
    m_rows[block].insert(values);
    if (!typed.empty() && !selected.contains(rules::make_cell(project.rules, project.versions, entry, {}).id))
      m_passed[block].insert(values);
  }
  for (const auto& [block, rows] : m_passed) {
    const auto& whole = project.matrix.blocks[block];
    if (rows == m_rows[block]) {
      m_unselected.insert(block);
    } else if (target.action == BumpTarget::Action::move || whole.product->cover) {
      throw InputError(whole.entry.origin,
                       fmt::format("{} selects a part of this block, which can only change whole", typed),
                       "select all of its cells or none, or split it");
    }
  }
  if (!typed.empty() && all())
    throw InputError(Location{}, fmt::format("no cell of {} has {} {}", typed, target.key, target.from));
}

KeyValues LeftOut::varying_values(std::size_t block, const Row& row) const {
  const auto& product = m_project.matrix.blocks[block].product;
  if (!product) return {};
  std::map<std::string, std::string> values;
  for (const auto& axis : product->axes) {
    for (const auto& value : axis.values.size() > 1 ? axis.values : std::vector<Row>()) {
      for (const auto* part : {&value.keys, &value.env}) {
        for (const auto& pair : *part) values[pair.first] = row.get(pair.first);
      }
    }
  }
  values.erase(m_target.key);
  return {values.begin(), values.end()};
}

bool LeftOut::add(const config::Project& edited, const Cell& cell) {
  if (m_target.action == BumpTarget::Action::drop || cell.entry.row.get(m_target.key) != m_target.to)
    return false;
  const auto place = block_of(edited, cell);
  if (m_target.action == BumpTarget::Action::move)
    return m_rows.contains(place) && std::exchange(m_passed[place], m_rows[place]).empty();
  const auto& copy = edited.matrix.blocks[place];
  auto source = cell.entry;
  source.row.set(m_target.key, m_target.from);
  auto written = copy.entry.row;
  written.set(m_target.key, m_target.from);
  bool added = false;
  for (const auto& [number, rows] : m_rows) {
    const auto& block = m_project.matrix.blocks[number];
    if (keys_given_by(block, source) == 0 || (copy.product ? !block.product : block.entry.row != written))
      continue;
    const auto values = varying_values(number, source.row);
    if (rows.contains(values) || block.product->cover) added |= m_passed[number].insert(values).second;
  }
  return added;
}

std::set<std::size_t> LeftOut::spared() const {
  auto blocks = m_unselected;
  for (const auto& [block, rows] : m_passed) {
    // A cover may find other rows for a new Python than it has for the old.
    const auto& product = m_project.matrix.blocks[block].product;
    const bool may_find_others = product && product->cover && m_target.action == BumpTarget::Action::copy;
    if (rows == m_rows.at(block) && !may_find_others) blocks.insert(block);
  }
  return blocks;
}

std::map<std::size_t, std::vector<KeyValues>> LeftOut::excludes() const {
  const auto whole = spared();
  std::map<std::size_t, std::vector<KeyValues>> all;
  for (const auto& [block, passed] : m_passed) {
    if (whole.contains(block)) continue;
    std::vector<KeyValues> unwanted(passed.begin(), passed.end()), wanted;
    std::ranges::set_difference(m_rows.at(block), passed, std::back_inserter(wanted));
    if (m_target.action == BumpTarget::Action::drop) unwanted.swap(wanted);
    for (const auto& row : unwanted) {
      auto selector = m_project.matrix.blocks[block].product->cover ? row : shortest_selector(row, wanted);
      selector.emplace(selector.begin(), m_target.key, m_target.to);
      if (std::ranges::count(all[block], selector) == 0) all[block].push_back(std::move(selector));
    }
  }
  return all;
}

}  // namespace cumatrix::upkeep
