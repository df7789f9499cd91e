#include "cumatrix/plan/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/checks/kinds.hpp"
#include "plan/resolution/built_wheels.hpp"
#include "plan/resolution/listed_requirements.hpp"
#include "plan/resolution/resolution.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

constexpr const char* k_torch = "torch";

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

/// A variant is built against what its own rule requires.
void add_what_it_is_built_against(Shared& shared, const Cell& cell, const Install& own, Recipe& recipe) {
  for (const auto& text : own.requirements) {
    auto requirement = Requirement::parse(text);
    if (requirement.name == k_torch) continue;
    requirement.extras.clear();
    recipe.against.push_back(requirement.to_string());
    if (own.index) recipe.further_indexes = {shared.options.addresses.apply(*own.index, cell.entry.row)};
  }
}

/// The torch that each cell would get while its wheels are not built, by name or through another package.
class CellTorches {
public:
  CellTorches(Shared& shared, const std::vector<Cell>& cells)
      : m_resolutions({m_unbuilt, nullptr, shared.client, shared.options}) {
    std::vector<Cell> building;
    std::ranges::copy_if(cells, std::back_inserter(building),
                         [](const Cell& cell) { return std::ranges::any_of(cell.steps, builds_something); });
    if (building.empty()) return;
    const auto resolved = m_resolutions.resolve(building);
    for (std::size_t i = 0; i < building.size(); ++i) m_by_cell[building[i].id] = resolved[i];
  }

  /// The first that this step's environment has, from that step on.
  Recipe::Torch at(const Cell& cell, const Step& step) {
    const auto found = m_by_cell.find(cell.id);
    if (found == m_by_cell.end()) return {};
    const auto& steps = found->second->steps;
    for (std::size_t i = &step - cell.steps.data(); i < steps.size(); ++i) {
      if (&cell.steps[i] != &step && (step.fresh || cell.steps[i].fresh)) continue;
      const auto torch = std::ranges::find(steps[i].environment, k_torch, &Package::name);
      if (torch != steps[i].environment.end())
        return {"torch==" + torch->version, Version::parse(torch->version),
                index_of(cell, cell.find_index(torch->index))};
    }
    return found->second->problem ? as_named(cell) : Recipe::Torch();
  }

private:
  static bool builds_something(const Step& step) {
    return std::ranges::any_of(step.installs, [](const Install& install) {
      return std::ranges::any_of(wheels_to_build(install),
                                 [](const auto* one) { return !one->from.empty(); });
    });
  }

  std::optional<IndexRef> index_of(const Cell& cell, const IndexRef* index) const {
    if (!index || index->key() == cell.default_index.key()) return std::nullopt;
    return m_resolutions.shared.options.addresses.apply(*index, cell.entry.row);
  }

  /// The cell may yet resolve, as when an index was down.
  Recipe::Torch as_named(const Cell& cell) {
    const auto lines = lines_on(m_resolutions.shared, cell, k_torch);
    if (lines.empty()) return {};
    Recipe::Torch torch{k_torch + limits_of(lines).to_string()};
    const auto is_torch = [](const std::string& text) { return Requirement::parse(text).name == k_torch; };
    for (const auto& step : cell.steps) {
      for (const auto& install : step.installs) {
        if (install.index && std::ranges::any_of(install.requirements, is_torch))
          torch.index = index_of(cell, &*install.index);
      }
    }
    return torch;
  }

  WheelSources m_unbuilt;
  Resolutions m_resolutions;
  std::map<std::string, std::shared_ptr<Resolution>> m_by_cell;
};

/// Whether the checkout's build asks for another torch, as one for torch's stable ABI may.
bool chooses_its_own(Shared& shared, const Recipe& recipe, const Recipe::Torch& torch) {
  const auto& artifact = recipe.artifact;
  const auto file = (Path(artifact.from) / "pyproject.toml").lexically_normal();
  if (!artifact.variant.empty() || is_dependency_source(artifact.from) || !std::filesystem::exists(file))
    return false;
  return std::ranges::any_of(
      shared.pyproject(file.generic_string(), {}).build_dependencies, [&](const auto& needed) {
        const auto& requirement = needed.requirement;
        return requirement.name == k_torch && requirement.applies(markers_of(recipe.target)) &&
               (torch.version ? !requirement.specifiers.contains(*torch.version)
                              : requirement.specifiers.has_pin());
      });
}

/// Of the cells that share a wheel, the oldest torch counts: no binary loads with an older one than its own.
void add_torch(Shared& shared, Recipe& recipe, Recipe::Torch torch) {
  if (torch.requirement.empty() || chooses_its_own(shared, recipe, torch)) return;
  if (torch.version) recipe.torches_of_cells.insert(*torch.version);
  const auto& held = recipe.torch;
  if (held.requirement.empty() || (torch.version && (!held.version || *torch.version < *held.version)))
    recipe.torch = std::move(torch);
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
  std::map<std::string, std::size_t> places;
  CellTorches torches(shared, cells);
  for (const auto& cell : cells) {
    for (const auto& step : cell.steps) {
      for (const auto& install : step.installs) {
        for (const auto* artifact : wheels_to_build(install)) {
          if (artifact->from.empty()) continue;
          if (wanted == Wanted::lacking && !lacks_wheel(shared, cell, install, *artifact)) continue;
          refuse_two_folders(all, install, *artifact);
          auto recipe = recipe_for(shared, cell, install, *artifact);
          const auto [place, is_new] = places.emplace(recipe.folder_name(), all.size());
          if (is_new) all.push_back(std::move(recipe));
          add_torch(shared, all[place->second], torches.at(cell, step));
        }
      }
    }
  }
  return all;
}

}  // namespace cumatrix::plan
