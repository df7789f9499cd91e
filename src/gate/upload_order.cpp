#include <algorithm>
#include <map>

#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

/// For each package of the release that is still to go up, the others of them that it needs.
using Needs = std::map<std::string, std::set<std::string>>;

void add_declared_needs(const index::WheelFolder& release, bool with_extras, Needs& needs) {
  for (auto& [name, needed] : needs) {
    for (const auto& wheel : release.listing(name)->files()) {
      for (const auto& need : release.metadata(wheel)->requires_dist) {
        const auto other = release.listing(need.name);
        if (!other || (!with_extras && need.marker && need.marker->mentions_extra())) continue;
        if (need.specifiers.contains(other->releases().back().version)) needed.insert(need.name);
      }
    }
  }
}

void add_resolved_needs(const std::vector<Cell>& cells, bool with_extras, Needs& needs) {
  for (const auto& cell : cells) {
    if (cell.entry.kind != CellKind::gate) continue;  // The matrix's cells install several packages at once.
    const auto& asked = cell.steps.front().installs.front().artifacts.front();
    if (!with_extras && !asked.extras.empty()) continue;
    for (const auto& package : cell.verdict->packages) {
      if (!package.source.empty()) needs.at(asked.name).insert(package.name);
    }
  }
}

/// At any depth. Each package counts as needing itself.
Needs all_needs(const index::WheelFolder& release, const std::vector<Cell>& cells, bool with_extras) {
  Needs needs;
  for (const auto& name : release.projects()) needs[name] = {name};
  add_declared_needs(release, with_extras, needs);
  add_resolved_needs(cells, with_extras, needs);
  for (const auto& [between, further] : needs) {
    for (auto& [name, needed] : needs) {
      if (name != between && needed.contains(between)) needed.insert(further.begin(), further.end());
    }
  }
  return needs;
}

}  // namespace

std::vector<std::vector<std::string>> upload_rounds(const index::WheelFolder& release,
                                                    const std::vector<Cell>& cells) {
  const Needs plain = all_needs(release, cells, false), full = all_needs(release, cells, true);
  // Within a cycle, only a need that is not returned holds a package back.
  const auto waits_for = [&](const std::string& name, const std::string& other) {
    const Needs& needs = full.at(other).contains(name) ? plain : full;
    return needs.at(name).contains(other) && !needs.at(other).contains(name);
  };
  std::vector<std::vector<std::string>> rounds;
  for (auto left = release.projects(); !left.empty();) {
    auto& round = rounds.emplace_back();
    std::copy_if(left.begin(), left.end(), std::back_inserter(round), [&](const std::string& name) {
      return std::none_of(left.begin(), left.end(),
                          [&](const auto& other) { return waits_for(name, other); });
    });
    std::erase_if(left,
                  [&](const auto& name) { return std::binary_search(round.begin(), round.end(), name); });
  }
  return rounds;
}

}  // namespace cumatrix::gate
