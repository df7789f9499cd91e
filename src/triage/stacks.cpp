#include "triage/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/packaging/version.hpp"
#include "cumatrix/plan/pins.hpp"
#include "cumatrix/run/one_step.hpp"

namespace cumatrix::triage {
namespace {

bool names_a_version(const std::string& text) {
  return text.find(fmt::format("{{{}", rules::Rules::k_resolved)) != std::string::npos;
}

/// A saved step has each {resolved.NAME} filled in, so such text comes from the rules again.
void restore_placeholders(const plan::Planner& planner, Cell& cell) {
  if (planner.project().rules.steps.empty()) return;
  for (const auto& made : planner.make_cell(cell.entry).steps) {
    const auto step = std::ranges::find(cell.steps, made.id, &Step::id);
    if (step == cell.steps.end()) continue;
    if (names_a_version(made.run)) step->run = made.run;
    if (names_a_version(made.dir)) step->dir = made.dir;
    for (const auto& [name, value] : made.env) {
      if (names_a_version(value)) set_value(step->env, name, value);
    }
    if (made.checkout && names_a_version(made.checkout->ref)) step->checkout = made.checkout;
  }
}

/// A package that the step has no pin for gets the version that it has in `other`.
void pin_the_rest(Cell& cell, const Cell& other) {
  for (std::size_t i = 0; i < cell.steps.size(); ++i) {
    auto& preferred = cell.steps[i].pins.preferred;
    for (const auto& package : other.environment_of(other.steps[i])) {
      if (!package.index.empty() && !find_value(preferred, package.name))
        preferred.emplace_back(package.name, package.version);
    }
  }
}

Cell unplanned(const plan::Planner& planner, Cell cell, const Cell& versions) {
  restore_placeholders(planner, cell);
  plan::pin_to(cell, versions);
  cell.verdict.reset();
  cell.notes.clear();
  for (auto& step : cell.steps) step.packages.clear();
  return cell;
}

Cell resolved(plan::Planner& planner, Cell cell) {
  Plan plan{.cells = {std::move(cell)}};
  planner.resolve(plan);
  if (plan.cells.front().is(Status::unknown))
    throw SystemError(plan.cells.front().verdict->problems.back().message);
  return std::move(plan.cells.front());
}

/// Left to itself the resolver takes the newest, which would put the releases in between out of reach.
void take_nearest(plan::Planner& planner, Cell& wish, Cell& cell, std::size_t step, const Package& taken) {
  const auto* pinned = find_value(wish.steps[step].pins.preferred, taken.name);
  if (!pinned || *pinned == taken.version || taken.index.empty()) return;
  Package wanted = taken;
  wanted.version = *pinned;
  for (const auto& release : plan::releases_between(planner, cell, wanted, taken)) {
    Cell nearer = wish;
    for (auto& one : nearer.steps) {
      const auto* old = find_value(one.pins.preferred, taken.name);
      if (old && *old == wanted.version) set_value(one.pins.preferred, taken.name, release);
    }
    Cell tried = resolved(planner, nearer);
    const auto is_it = [&](const Package& one) { return one.name == taken.name && one.version == release; };
    if (!tried.is(Status::ready) || std::ranges::none_of(tried.steps[step].packages, is_it)) continue;
    wish = std::move(nearer);
    cell = std::move(tried);
    return;
  }
}

std::string range_of(const Stacks::Move& move, std::size_t low, std::size_t high) {
  if (low == high) return move.name + "==" + move.releases[low];
  const auto one = Version::parse(move.releases[low])->without_local();
  const auto other = Version::parse(move.releases[high])->without_local();
  return fmt::format("{}>={},<={}", move.name, std::min(one, other).to_string(),
                     std::max(one, other).to_string());
}

}  // namespace

Cell plan_again(plan::Planner& planner, const Cell& saved, const Cell& versions) {
  Cell asked = unplanned(planner, saved, versions);
  Cell wish = asked;
  pin_the_rest(wish, saved);
  Cell cell = resolved(planner, wish);
  if (!cell.is(Status::ready)) return cell;
  for (std::size_t i = 0; i < cell.steps.size(); ++i) {
    for (const auto& package : std::vector(cell.steps[i].packages))
      take_nearest(planner, wish, cell, i, package);
  }
  for (std::size_t i = 0; i < cell.steps.size(); ++i) cell.steps[i].pins = std::move(asked.steps[i].pins);
  cell.notes.clear();
  plan::note_pins_not_kept(cell);
  return cell;
}

std::vector<std::string> not_kept(const Cell& planned) {
  std::vector<std::string> names;
  for (const auto& step : planned.steps) {
    for (const auto& package : step.packages) {
      const auto* pinned = find_value(step.pins.preferred, package.name);
      if (pinned && *pinned != package.version && std::ranges::count(names, package.name) == 0)
        names.push_back(package.name);
    }
  }
  return names;
}

Cell without_limits_on(const std::vector<std::string>& names, Cell cell) {
  for (auto& step : cell.steps) step.pins.freed = names;
  return cell;
}

std::vector<Package> newcomers(const Cell& before, const Cell& after, const std::string& step) {
  const auto twin = std::ranges::find(before.steps, step, &Step::id);
  if (twin == before.steps.end()) return {};
  const auto known = before.environment_of(*twin);
  auto packages = after.environment_of(run::find_step(after, step));
  std::erase_if(packages, [&](const Package& package) {
    return package.index.empty() || std::ranges::count(known, package.name, &Package::name) > 0;
  });
  return packages;
}

std::optional<Cell> with_older(plan::Planner& planner, const Cell& saved, Cell versions,
                               const std::vector<Package>& packages, std::size_t back) {
  bool further = false;
  for (const auto& package : packages) {
    const auto older = plan::releases_between(planner, versions, {.version = "0"}, package);
    if (older.empty()) continue;
    further |= older.size() > back / 2;
    for (auto& step : versions.steps) {
      for (auto& one : step.packages) {
        if (one == package) one.version = older[older.size() - std::min(back, older.size())];
      }
    }
  }
  return further ? std::optional(plan_again(planner, saved, versions)) : std::nullopt;
}

Cell with_files_of(const Cell& saved, Cell cell) {
  for (auto& step : cell.steps) {
    for (auto& package : step.packages) {
      for (const auto& old_step : saved.steps) {
        const auto old = std::ranges::find(old_step.packages, package.name, &Package::name);
        if (old != old_step.packages.end() && !package.index.empty() && old->index == package.index &&
            old->version == package.version)
          package = *old;
      }
    }
  }
  cell.verdict->packages = cell.environment_of(cell.closing_step());
  cell.verdict->digest = digest_of(cell);
  return cell;
}

Stacks::Stacks(plan::Planner& planner, const Cell& saved, const Cell& good, const Cell& bad,
               const std::string& step, bool earlier_too)
    : m_planner(planner),
      m_unplanned(unplanned(planner, saved, bad)),
      m_step(&run::find_step(bad, step) - bad.steps.data()) {
  add_moves(good, bad, m_step);
  for (auto earlier = earlier_too ? m_step : 0; earlier-- > 0;) add_moves(good, bad, earlier);
  pin_the_rest(m_unplanned, good);
  m_cells = {{Point(m_moves.size()), good}, {bad_end(), bad}};
}

void Stacks::add_moves(const Cell& good, const Cell& bad, std::size_t step) {
  const auto before = good.environment_of(good.steps[step]);
  for (const auto& now : bad.environment_of(bad.steps[step])) {
    const auto old = std::ranges::find(before, now.name, &Package::name);
    if (old == before.end() || old->version == now.version || now.index.empty()) continue;
    const auto is_it = [&](const Move& move) {
      return move.name == now.name && move.releases.back() == now.version;
    };
    if (std::ranges::any_of(m_moves, is_it)) continue;
    auto releases = plan::releases_between(m_planner, bad, *old, now);
    releases.insert(releases.begin(), old->version);
    releases.push_back(now.version);
    m_moves.push_back({now.name, std::move(releases), step});
  }
}

Point Stacks::bad_end() const {
  Point point;
  for (const auto& move : m_moves) point.push_back(move.releases.size() - 1);
  return point;
}

InstalledVersions Stacks::versions_in(const Cell& cell, std::size_t step) {
  InstalledVersions versions;
  for (const auto& package : cell.environment_of(cell.steps[step])) versions[package.name] = package.version;
  return versions;
}

std::optional<Point> Stacks::settle(const Point& low, const Point& high, const Point& wish) {
  if (m_cells.contains(wish)) return wish;
  Cell cell = m_unplanned;
  for (std::size_t number = 0; number < cell.steps.size(); ++number) {
    auto& step = cell.steps[number];
    for (std::size_t i = 0; i < m_moves.size(); ++i) {
      // A step with another version of the package keeps it.
      const auto* pinned = find_value(m_unplanned.steps[number].pins.preferred, m_moves[i].name);
      if (!pinned || *pinned != m_moves[i].releases.back()) continue;
      set_value(step.pins.preferred, m_moves[i].name, m_moves[i].releases[wish[i]]);
      if (number <= m_step) step.pins.limits.push_back(range_of(m_moves[i], low[i], high[i]));
    }
  }
  cell = resolved(m_planner, std::move(cell));
  if (!cell.is(Status::ready)) return std::nullopt;

  Point point = wish;
  for (std::size_t i = 0; i < m_moves.size(); ++i) {
    const auto versions = versions_in(cell, m_moves[i].step);
    const auto taken = versions.find(m_moves[i].name);
    if (taken == versions.end()) continue;
    point[i] = std::ranges::find(m_moves[i].releases, taken->second) - m_moves[i].releases.begin();
    if (point[i] < low[i] || point[i] > high[i]) return std::nullopt;
  }
  m_cells.try_emplace(point, std::move(cell));
  return point;
}

}  // namespace cumatrix::triage
