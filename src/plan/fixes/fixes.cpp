#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "plan/fixes/fix_candidates.hpp"
#include "plan/inspection/inspect.hpp"
#include "plan/resolution/resolved_cell.hpp"
#include "plan/resolution/step_request.hpp"
#include "plan/toolkits.hpp"

namespace cumatrix::plan {
namespace {

/// Beyond this many blocked cells the trouble is a general one, and trying fixes would only cost time.
constexpr std::size_t k_max_cells_to_fix = 300;

struct FixToTry {
  std::size_t cell = 0;  ///< Its place among the planned cells.
  Candidate candidate;
};

/// Gives the cell's own requirements on the package another specifier.
void respecify(Cell& cell, const std::string& package, const std::string& specifier) {
  for (auto& step : cell.steps) {
    for (auto& install : step.installs) {
      for (auto& text : install.requirements) {
        auto requirement = Requirement::parse(text);
        if (requirement.name != package) continue;
        requirement.specifiers = SpecifierSet::parse(specifier);
        text = requirement.to_string();
      }
    }
  }
}

/// The cell as the candidate would have it; nothing if that proves nothing.
std::optional<Cell> variant_of(const Planner& planner, Shared& shared, const Cell& cell,
                               const Candidate& candidate) {
  auto entry = cell.entry;
  for (const auto& [key, value] : candidate.row_changes) entry.row.set(key, value);
  try {
    // No rule has a say in a gate's own cells.
    Cell variant = entry.kind == CellKind::matrix ? planner.make_cell(entry) : cell;
    variant.target = Target::of(entry);
    if (!candidate.package.empty()) respecify(variant, candidate.package, candidate.specifier);
    if (candidate.links && !candidate.package.empty())
      variant.constraints.push_back({candidate.package + candidate.specifier});
    // A wheel that is not built yet fits anything, so a change must not come to rest on one.
    const auto before = unbuilt_artifacts(shared.wheels, cell),
               after = unbuilt_artifacts(shared.wheels, variant);
    if (!std::includes(before.begin(), before.end(), after.begin(), after.end())) return std::nullopt;
    auto request = base_request(shared, variant);
    CellProvider provider(shared, variant);
    for (const auto& step : variant.steps) ask_for_step(shared, variant, step, request, provider);
    return variant;
  } catch (const InputError&) {
    // The rules, or the dependency groups that they name, have nothing for such a row.
    return std::nullopt;
  }
}

std::optional<Version> version_in(const Cell& cell, const std::string& name) {
  for (const auto& package : cell.verdict->packages) {
    if (package.name == name) return Version::parse(package.version);
  }
  return std::nullopt;
}

/// A check that was not made shows nothing.
bool left_links_unchecked(const Cell& cell, const Cell& tried) {
  for (const auto& problem : cell.verdict->problems) {
    for (const auto& warning : tried.verdict->warnings) {
      if (is_link_fault(problem) && checks::is(warning, checks::Kind::not_inspected) &&
          std::ranges::count(warning.packages, problem.packages.front()) > 0)
        return true;
    }
  }
  return false;
}

Fix fix_of(const Candidate& candidate, const Cell& cell, const Cell& tried) {
  if (const auto version = version_in(tried, candidate.package)) {
    std::set<std::string> places;
    for (const auto& step : cell.steps) {
      for (const auto& install : step.installs) {
        for (const auto& text : install.requirements) {
          const auto requirement = Requirement::parse(text);
          if (requirement.name == candidate.package && !requirement.specifiers.contains(*version))
            places.insert(install.origin.to_string());
        }
      }
    }
    if (places.empty())
      return {.text = fmt::format("require {}=={}", candidate.package, version->without_local().to_string())};
    return {.text = fmt::format("change {} to =={} in {}", candidate.package, version->to_string(),
                                list_in_words({places.begin(), places.end()}))};
  }
  std::vector<std::string> changes;
  for (const auto& [key, value] : candidate.row_changes)
    changes.push_back((key == row_key::glibc && cell.entry.kind == CellKind::gate ? "--glibc" : key) + " " +
                      value);
  return {candidate.row_changes, "use " + list_in_words(changes)};
}

/// What a probe found the toolkit to be, as a row's CUDA_VER.
std::optional<Candidate> follow_toolkit(Candidate probe, const Cell& tried) {
  const auto toolkit = version_in(tried, probe.package);
  if (!toolkit) return std::nullopt;
  const auto cuda = fmt::format("{}.{}.{}", toolkit->at(0), toolkit->at(1), toolkit->at(2));
  if (cuda == tried.declared.cuda) return std::nullopt;
  set_value(probe.row_changes, row_key::cuda_ver, cuda);
  return Candidate{.kind = probe.kind, .row_changes = probe.row_changes};
}

}  // namespace

std::vector<std::vector<Fix>> Planner::find_fixes(const std::vector<Cell>& planned) {
  std::vector<std::vector<Fix>> fixes(planned.size());
  std::vector<FixToTry> attempts;
  std::optional<MatrixValues> values;
  for (std::size_t i = 0, taken = 0; i < planned.size() && taken < k_max_cells_to_fix; ++i) {
    // No other row mends a build that the rules do not name.
    const auto is_unnamed = [](const Finding& problem) {
      return checks::is(problem, checks::Kind::unnamed_build);
    };
    if (!planned[i].is(Status::blocked) || std::ranges::any_of(planned[i].verdict->problems, is_unnamed))
      continue;
    ++taken;
    if (!values) values = MatrixValues::of(matrix::expand(m_project), m_project.rules.hardware);
    const auto resolution = m_resolutions->resolve({planned[i]}).front();
    for (auto& candidate : fix_candidates(planned[i], *resolution, *values))
      attempts.push_back({i, std::move(candidate)});
    for (auto& candidate : link_candidates(planned[i], *resolution))
      attempts.push_back({i, std::move(candidate)});
  }

  std::set<std::pair<std::size_t, std::string>> mended;
  while (!attempts.empty()) {
    std::vector<FixToTry> tried, next;
    std::vector<Cell> variants;
    std::set<std::pair<std::size_t, std::string>> begun;
    for (auto& attempt : attempts) {
      if (attempt.candidate.links && mended.contains({attempt.cell, attempt.candidate.kind})) continue;
      if (attempt.candidate.links && !begun.emplace(attempt.cell, attempt.candidate.kind).second) {
        next.push_back(std::move(attempt));
      } else if (auto variant =
                     variant_of(*this, m_resolutions->shared, planned[attempt.cell], attempt.candidate)) {
        variants.push_back(std::move(*variant));
        tried.push_back(std::move(attempt));
      }
    }
    const auto resolutions = m_resolutions->resolve(variants);
    for (std::size_t i = 0; i < variants.size(); ++i)
      give_verdict(variants[i], *resolutions[i], m_wheels, m_project.rules);
    const Date date = m_index.replay_date().value_or(today());
    inspect_cells(variants, resolutions, *m_shelf, m_options.inspect, m_project.rules.hardware, date);
    pin_toolkits(*this, variants);
    std::vector<bool> unchecked;
    for (std::size_t i = 0; i < variants.size(); ++i)
      unchecked.push_back(left_links_unchecked(planned[tried[i].cell], variants[i]));
    checks::apply_waivers(variants, date);
    for (std::size_t i = 0; i < variants.size(); ++i) {
      const auto& [cell, candidate] = tried[i];
      if (candidate.probe) {
        if (auto follow_up = follow_toolkit(candidate, variants[i]))
          next.push_back({cell, std::move(*follow_up)});
      } else if (variants[i].verdict->problems.empty() && !unchecked[i] &&
                 mended.emplace(cell, candidate.kind).second) {
        fixes[cell].push_back(fix_of(candidate, planned[cell], variants[i]));
        fixes[cell].back().links = std::ranges::any_of(planned[cell].verdict->problems, is_link_fault);
      }
    }
    attempts = std::move(next);
  }
  return fixes;
}

void Planner::offer_fixes(Plan& plan) {
  const auto fixes = find_fixes(plan.cells);
  for (std::size_t i = 0; i < fixes.size(); ++i) {
    if (!plan.cells[i].is(Status::blocked)) continue;
    auto& offered = plan.cells[i].verdict->problems.front().fixes;
    for (const auto& fix : fixes[i])
      offered.push_back(fix.text + (fix.links ? " (checked: links)" : " (checked: resolves)"));
  }
}

}  // namespace cumatrix::plan
