#pragma once

#include <map>
#include <set>

#include "upkeep/bump_target.hpp"

namespace cumatrix::upkeep {

/// The place of the block that a cell comes from.
std::size_t block_of(const config::Project& project, const Cell& cell);

/// The rows that a bump passes over: those outside its selection, and those that it would block.
class LeftOut {
public:
  /// Throws InputError if the selection has no row of the target, or a part of a block that can only move
  /// whole.
  LeftOut(const config::Project& project, const BumpTarget& target, const matrix::Selection& selection);

  /// Takes a cell of the edited project. False if passing over no further row would avoid it.
  bool add(const config::Project& edited, const Cell& cell);

  /// The blocks that stay as they are.
  std::set<std::size_t> spared() const;
  /// For a block that changes in part: selectors of the cells that it must not have afterwards.
  std::map<std::size_t, std::vector<KeyValues>> excludes() const;
  /// Whether some row of the old version is passed over, and whether each is.
  bool any() const { return !m_passed.empty(); }
  bool all() const { return spared().size() == m_rows.size(); }

private:
  /// A row as the values of its block's axes, for those keys that vary.
  KeyValues varying_values(std::size_t block, const Row& row) const;

  const config::Project& m_project;
  const BumpTarget& m_target;
  /// By block, the rows of the old version, and those of them that are passed over.
  std::map<std::size_t, std::set<KeyValues>> m_rows;
  std::map<std::size_t, std::set<KeyValues>> m_passed;
  std::set<std::size_t> m_unselected;
};

}  // namespace cumatrix::upkeep
