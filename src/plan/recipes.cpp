#include "cumatrix/plan/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/checks/kinds.hpp"
#include "plan/resolution/built_wheels.hpp"
#include "plan/resolution/listed_requirements.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

/// The newest that the cell allows, or the oldest if it prefers that; a pre-release only for want of another.
void choose_sdist(Shared& shared, const Cell& cell, Recipe& recipe) {
  const auto& name = recipe.artifact.name;
  while (shared.client.listing(recipe.index, name).state == State::waiting) shared.client.wait();
  const auto& page = shared.client.listing(recipe.index, name);
  recipe.state = page.state == State::failed ? State::failed : State::absent;
  const auto lines = lines_on(shared, cell, name);
  const auto limits = limits_of(lines);
  recipe.choice = sdist_choice(cell, limits);
  recipe.reason = page.state == State::failed
                      ? page.reason
                      : fmt::format("the index has no sdist of {}{} for Python {}", name, limits.to_string(),
                                    cell.target.python.to_string());
  if (!page.value) return;
  const auto python = *Version::parse(markers_of(cell.target).python_full_version);
  const auto& cutoff = shared.options.exclude_newer;
  const auto will_do = [&](const DistributionFile* file) {
    return (!file->yanked || limits.has_pin()) && !(cutoff && file->upload_time >= cutoff) &&
           SpecifierSet::try_parse(file->requires_python).value_or(SpecifierSet()).contains(python);
  };
  std::vector<const Listing::Release*> releases;
  for (const auto& release : page.value->releases()) {
    if (limits.contains(release.version) && std::ranges::any_of(release.sdists, will_do))
      releases.push_back(&release);
  }
  if (releases.empty()) return;
  if (cell.strategy == Strategy::newest) std::ranges::reverse(releases);
  std::ranges::stable_partition(
      releases, [&](const auto* one) { return cell.prereleases || !one->version.is_prerelease(); });
  recipe.version = releases.front()->version.to_string();
  recipe.sdist = **std::ranges::find_if(releases.front()->sdists, will_do);
  if (const auto* line = recipe.sdist.sha256.empty() ? nullptr : line_against(lines, recipe.sdist.sha256)) {
    recipe.reason = fmt::format("{} has none of the hashes in {}", recipe.sdist.filename, line->to_string());
    return;
  }
  recipe.state = State::ready;
  recipe.reason.clear();
}

/// A variant is built against what its own rule requires, and against the cell's torch.
void add_what_it_is_built_against(Shared& shared, const Cell& cell, const Install& own, Recipe& recipe) {
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& text : install.requirements) {
        auto requirement = Requirement::parse(text);
        if (install.group != own.group && requirement.name != "torch") continue;
        requirement.extras.clear();
        recipe.against.push_back(requirement.to_string());
        if (install.index)
          recipe.further_indexes.push_back(shared.options.addresses.apply(*install.index, cell.entry.row));
      }
    }
  }
  // A constraint, a lock, a group or a file may be what pins it.
  if (const auto limits = limits_of(lines_on(shared, cell, "torch")); !limits.clauses().empty())
    recipe.against.push_back("torch" + limits.to_string());
}

Recipe recipe_for(Shared& shared, const Cell& cell, const Install& install, const Artifact& artifact) {
  Recipe recipe{.artifact = artifact,
                .source = install.source,
                .target = cell.target,
                .tags = tag_target_of(cell.target),
                .index = shared.options.addresses.apply(cell.default_index, cell.entry.row)};
  if (!artifact.variant.empty()) add_what_it_is_built_against(shared, cell, install, recipe);
  if (artifact.from == k_from_sdist) choose_sdist(shared, cell, recipe);
  return recipe;
}

/// Wheels under test share their source's folder, where nothing says which part of the checkout each is of.
void refuse_two_folders(const std::vector<Recipe>& earlier, const Install& install,
                        const Artifact& artifact) {
  const auto folder_of = [](const Artifact& one) { return (Path(one.from) / "").lexically_normal(); };
  for (const auto& recipe : earlier) {
    const auto& other = recipe.artifact;
    if (recipe.source != install.source || other.name != artifact.name || other.variant != artifact.variant ||
        is_dependency_source(other.from) || is_dependency_source(artifact.from) ||
        folder_of(other) == folder_of(artifact))
      continue;
    throw InputError(install.origin,
                     fmt::format("{} is built from both {} and {}, and no cell could tell the wheels apart",
                                 artifact.name, other.from, artifact.from),
                     "give each its own `source` or `variant`");
  }
}

/// What else is wrong with a folder, such as a failed build, another wheel would not mend.
bool lacks_wheel(Shared& shared, const Cell& cell, const Install& install, const Artifact& artifact) {
  if (!shared.wheels.folder(install.source)) return true;
  const auto found = built_wheels(shared, cell, install, artifact);
  if (const auto* problem = std::get_if<Finding>(&found))
    return checks::is(*problem, checks::Kind::not_built) || checks::is(*problem, checks::Kind::no_variant);
  const auto& listing = std::get<CellProvider::Built>(found).listing;
  return !listing || !best_wheel(*listing, cell.target);
}

}  // namespace

std::vector<Recipe> recipes_for(const Planner& planner, const std::vector<Cell>& cells, Wanted wanted) {
  const WheelSources wheels(planner.options().wheels, planner.project().rules);
  Shared shared{wheels, nullptr, planner.index(), planner.options()};
  std::vector<Recipe> all;
  std::set<std::string> seen;
  for (const auto& cell : cells) {
    for (const auto& step : cell.steps) {
      for (const auto& install : step.installs) {
        for (const auto* artifact : wheels_to_build(install)) {
          if (artifact->from.empty()) continue;
          if (wanted == Wanted::lacking && !lacks_wheel(shared, cell, install, *artifact)) continue;
          refuse_two_folders(all, install, *artifact);
          auto recipe = recipe_for(shared, cell, install, *artifact);
          if (seen.insert(recipe.folder_name()).second) all.push_back(std::move(recipe));
        }
      }
    }
  }
  return all;
}

}  // namespace cumatrix::plan
