#include "resolve/priorities.hpp"

#include <algorithm>

namespace cumatrix::resolve {

void Priorities::on_required(const Project& project, bool pinned) {
  Tier& tier =
      m_entries.try_emplace(&project, Entry{{Tier::plain, m_entries.size()}}).first->second.rank.first;
  if (project.artifact) tier = Tier::artifact;
  if (pinned) tier = std::min(tier, Tier::pinned);
}

std::vector<const Project*> Priorities::on_conflict(const Project& rejected,
                                                    const std::vector<const Project*>& culprits) {
  // Without the swap, `rejected` would sink to some ancient release that merely states no upper bound.
  constexpr int k_conflicts_before_swap = 5;
  std::vector<const Project*> demoted;
  for (const Project* culprit : culprits) {
    Entry& entry = m_entries.at(culprit);
    if (++entry.times_at_fault != k_conflicts_before_swap || entry.rank.first == Tier::often_rejected)
      continue;
    if (culprit->artifact) continue;
    entry.rank.first = Tier::often_at_fault;
    demoted.push_back(culprit);
  }
  Entry& entry = m_entries.at(&rejected);
  if (!culprits.empty() && ++entry.times_rejected == k_conflicts_before_swap && !rejected.artifact) {
    entry.rank.first = Tier::often_rejected;
  }
  return demoted;
}

}  // namespace cumatrix::resolve
