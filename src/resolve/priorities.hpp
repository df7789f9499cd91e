#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "resolve/project_table.hpp"

namespace cumatrix::resolve {

/// The order in which projects get their versions. Where not all can have their newest, it settles which
/// do, so it follows uv's.
class Priorities {
public:
  enum class Tier { artifact, pinned, often_rejected, often_at_fault, plain };
  /// Lower goes first: by tier, then in the order in which they were first required.
  using Rank = std::pair<Tier, std::size_t>;

  void on_required(const Project& project, bool pinned);
  /// A release of `rejected` clashed with what was settled for the `culprits`. Gives those that now
  /// rank later, whose decisions are to be taken back.
  std::vector<const Project*> on_conflict(const Project& rejected,
                                          const std::vector<const Project*>& culprits);

  Rank rank(const Project& project) const { return m_entries.at(&project).rank; }

private:
  struct Entry {
    Rank rank;
    int times_rejected = 0;
    int times_at_fault = 0;
  };

  std::map<const Project*, Entry> m_entries;
};

}  // namespace cumatrix::resolve
