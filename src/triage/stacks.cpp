#include "triage/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>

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

std::string range_of(const Stacks::Move& move, std::size_t low, std::size_t high) {
  if (low == high) return move.name + "==" + move.releases[low];
  const auto one = Version::parse(move.releases[low])->without_local();
  const auto other = Version::parse(move.releases[high])->without_local();
  return fmt::format("{}>={},<={}", move.name, std::min(one, other).to_string(),
                     std::max(one, other).to_string());
}

}  // namespace

Cell plan_again(plan::Planner& planner, const Cell& saved, const Cell& versions) {
  return resolved(planner, unplanned(planner, saved, versions));
}

Stacks::Stacks(plan::Planner& planner, const Cell& saved, const Cell& good, const Cell& bad,
               const std::string& step)
    : m_planner(planner),
      m_unplanned(unplanned(planner, saved, bad)),
      m_step(&run::find_step(bad, step) - bad.steps.data()) {
  const auto before = good.environment_of(good.steps[m_step]);
  for (const auto& now : bad.environment_of(bad.steps[m_step])) {
    const auto old = std::ranges::find(before, now.name, &Package::name);
    if (old == before.end() || old->version == now.version || now.index.empty()) continue;
    auto& releases =
        m_moves.emplace_back(Move{now.name, plan::releases_between(planner, bad, *old, now)}).releases;
    releases.insert(releases.begin(), old->version);
    releases.push_back(now.version);
  }
  // What only the good plan has must come back at its old version.
  for (std::size_t i = 0; i < good.steps.size(); ++i) {
    auto& preferred = m_unplanned.steps[i].pins.preferred;
    for (const auto& package : good.environment_of(good.steps[i])) {
      if (!find_value(preferred, package.name)) preferred.emplace_back(package.name, package.version);
    }
  }
  m_cells = {{Point(m_moves.size()), good}, {bad_end(), bad}};
}

Point Stacks::bad_end() const {
  Point point;
  for (const auto& move : m_moves) point.push_back(move.releases.size() - 1);
  return point;
}

InstalledVersions Stacks::versions_in(const Cell& cell) const {
  InstalledVersions versions;
  for (const auto& package : cell.environment_of(cell.steps[m_step]))
    versions[package.name] = package.version;
  return versions;
}

std::optional<Point> Stacks::settle(const Point& low, const Point& high, const Point& wish) {
  if (m_cells.contains(wish)) return wish;
  Cell cell = m_unplanned;
  for (auto& step : cell.steps) {
    for (std::size_t i = 0; i < m_moves.size(); ++i) {
      // A step with another version of the package keeps it.
      const auto* pinned = find_value(step.pins.preferred, m_moves[i].name);
      if (!pinned || *pinned != m_moves[i].releases.back()) continue;
      set_value(step.pins.preferred, m_moves[i].name, m_moves[i].releases[wish[i]]);
      if (&step <= &cell.steps[m_step]) step.pins.limits.push_back(range_of(m_moves[i], low[i], high[i]));
    }
  }
  cell = resolved(m_planner, std::move(cell));
  if (!cell.is(Status::ready)) return std::nullopt;

  const auto versions = versions_in(cell);
  Point point = wish;
  for (std::size_t i = 0; i < m_moves.size(); ++i) {
    const auto taken = versions.find(m_moves[i].name);
    if (taken == versions.end()) continue;
    point[i] = std::ranges::find(m_moves[i].releases, taken->second) - m_moves[i].releases.begin();
    if (point[i] < low[i] || point[i] > high[i]) return std::nullopt;
  }
  m_cells.try_emplace(point, std::move(cell));
  return point;
}

}  // namespace cumatrix::triage
