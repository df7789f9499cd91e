#include "cumatrix/plan/pins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/target_facts.hpp"

namespace cumatrix::plan {

void pin_to(Cell& cell, const Cell& earlier) {
  if (earlier.steps.empty()) return;
  for (auto& step : cell.steps) {
    const auto twin = std::ranges::find(earlier.steps, step.id, &Step::id);
    step.pins = {.freed = step.pins.freed};
    for (const auto& package :
         earlier.environment_of(twin == earlier.steps.end() ? earlier.closing_step() : *twin)) {
      if (package.index.empty()) continue;
      step.pins.preferred.emplace_back(package.name, package.version);
      step.pins.files.push_back(package);
    }
  }
}

void pin_to(Cell& cell, const Plan& earlier) {
  const auto twin = std::ranges::find(earlier.cells, cell.id, &Cell::id);
  if (twin != earlier.cells.end() && (twin->is(Status::ready) || twin->is(Status::pending))) {
    pin_to(cell, *twin);
  } else {
    cell.notes.emplace_back("the plan of --pin-from has no versions for this cell, so it is not pinned");
  }
}

void note_pins_not_kept(Cell& cell) {
  for (const auto& step : cell.steps) {
    for (const auto& package : step.packages) {
      const auto old = std::ranges::find(step.pins.files, package.name, &Package::name);
      if (old == step.pins.files.end() || package.index.empty()) continue;
      if (old->version != package.version) {
        cell.notes.push_back(fmt::format("{} {} could not be kept: step {} gets {}", package.name,
                                         old->version, step.id, package.version));
      } else if (old->file != package.file) {
        cell.notes.push_back(fmt::format("{} has given way to {}", old->file, package.file));
      } else if (old->sha256 != package.sha256 && !old->sha256.empty() && !package.sha256.empty()) {
        cell.notes.push_back(old->file + " has other contents now");
      }
    }
  }
}

std::vector<std::string> releases_between(Planner& planner, const Cell& cell, const Package& from,
                                          const Package& to) {
  const auto index = planner.options().addresses.apply(*cell.find_index(to.index), cell.entry.row);
  const auto& page = planner.index().listing(index, to.name);
  while (page.state == State::waiting) planner.index().wait();
  if (page.state == State::failed) throw SystemError(page.reason);
  if (!page.value) return {};

  const Version first = *Version::parse(from.version), last = *Version::parse(to.version);
  const bool prereleases = cell.prereleases || first.is_prerelease() || last.is_prerelease();
  const TagSet tags(tag_target_of(cell.target));
  const auto fits = [&](const Listing::Wheel& wheel) {
    return !wheel.file->yanked && tags.rank(*wheel.tags);
  };
  std::vector<std::string> versions;
  for (const auto& release : page.value->releases()) {
    const auto& version = release.version;
    if (std::min(first, last) < version && version < std::max(first, last) &&
        (prereleases || !version.is_prerelease()) && std::ranges::any_of(release.wheels, fits))
      versions.push_back(version.to_string());
  }
  if (last < first) std::ranges::reverse(versions);
  return versions;
}

}  // namespace cumatrix::plan
