#include "plan/resolution/step_request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/checks/kinds.hpp"
#include "plan/resolution/built_wheels.hpp"
#include "plan/resolution/listed_requirements.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

/// Null if it has none.
const config::Pyproject* pyproject_of(Shared& shared, const Artifact& artifact, const Location& origin) {
  if (!artifact.pyproject.empty()) return &shared.pyproject(artifact.pyproject, origin);
  if (artifact.from.empty() || is_dependency_source(artifact.from)) return nullptr;
  if (!std::filesystem::is_directory(artifact.from))
    throw InputError(origin, "there is no folder " + artifact.from,
                     "`from` is a folder, git+ADDRESS or sdist");
  const auto file = (Path(artifact.from) / "pyproject.toml").lexically_normal();
  return std::filesystem::exists(file) ? &shared.pyproject(file.generic_string(), origin) : nullptr;
}

/// A build that gives the name a suffix, as in rmm-cu13, does the same to dependencies.
bool is_renamed(const config::Pyproject& pyproject, const Artifact& artifact) {
  return !artifact.keys.empty() && artifact.name.starts_with(pyproject.name + '-');
}

bool has_known_dependencies(Shared& shared, const Artifact& artifact, const Location& origin) {
  const auto* pyproject = pyproject_of(shared, artifact, origin);
  return pyproject && pyproject->is_static && !is_renamed(*pyproject, artifact);
}

/// What the artifact's pyproject.toml promises, in the form that its wheel's metadata would have.
std::vector<Requirement> static_dependencies(Shared& shared, const Artifact& artifact,
                                             const Location& origin) {
  std::vector<Requirement> all;
  const auto* found = pyproject_of(shared, artifact, origin);
  if (!found || is_renamed(*found, artifact)) return all;
  const auto& pyproject = *found;
  for (const auto& dependency : pyproject.dependencies) all.push_back(dependency.requirement);
  for (const auto& [extra, dependencies] : pyproject.extras) {
    for (const auto& dependency : dependencies) {
      auto& requirement = all.emplace_back(dependency.requirement);
      const auto own = requirement.marker ? fmt::format("({}) and ", requirement.marker->to_string()) : "";
      requirement.marker = Marker::parse(fmt::format("{}extra == '{}'", own, extra));
    }
  }
  return all;
}

std::optional<Finding> check_pyproject(Shared& shared, const Artifact& artifact, const Location& origin,
                                       const Version& python) {
  const auto* found = pyproject_of(shared, artifact, origin);
  if (!found) return std::nullopt;
  const auto& pyproject = *found;
  if (!pyproject.name.empty() && pyproject.name != artifact.name && !is_renamed(pyproject, artifact)) {
    throw InputError(origin,
                     fmt::format("{} builds {}, not {}", pyproject.file, pyproject.name, artifact.name),
                     "correct the artifact's name");
  }
  if (pyproject.requires_python.contains(python)) return std::nullopt;
  const auto message =
      fmt::format("{} requires Python {}", artifact.name, pyproject.requires_python.to_string());
  return checks::finding(checks::Kind::requires_python, message,
                         "change requires-python in " + pyproject.file, {artifact.name}, origin);
}

/// The highest lower bound on the floor's package, through extras that name the artifact's own extras.
std::optional<Version> lower_bound_in(const std::vector<Requirement>& requirements, const Floor& floor,
                                      const MarkerEnvironment& markers) {
  using Op = Specifier::Op;
  std::vector<std::string> extras = floor.extras;
  extras.emplace_back();
  std::optional<Version> bound;
  for (std::size_t i = 0; i < extras.size(); ++i) {
    for (const auto& requirement : requirements) {
      if (!requirement.applies(markers, extras[i])) continue;
      for (const auto& extra : requirement.extras) {
        const bool known = std::find(extras.begin(), extras.end(), extra) != extras.end();
        if (requirement.name == floor.artifact && !known) extras.push_back(extra);
      }
      if (requirement.name != floor.package) continue;
      for (const auto& clause : requirement.specifiers.clauses()) {
        const bool lower =
            clause.op == Op::greater_equal || clause.op == Op::compatible || clause.op == Op::equal;
        if (lower && (!bound || clause.version > *bound)) bound = clause.version;
      }
    }
  }
  return bound;
}

/// The dependencies of the artifact that a floor is read from; nothing if they cannot be known yet.
std::optional<std::vector<Requirement>> dependencies_behind(Shared& shared, const Cell& cell,
                                                            const Floor& floor) {
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& artifact : install.artifacts) {
        if (artifact.name != floor.artifact) continue;
        if (const auto* folder = shared.wheels.folder(install.source)) {
          const auto listing = of_variant(folder->listing(artifact.name), artifact.variant);
          const auto* wheel = listing ? best_wheel(*listing, cell.target) : nullptr;
          return wheel ? std::optional(folder->metadata(*wheel)->requires_dist) : std::nullopt;
        }
        if (!has_known_dependencies(shared, artifact, install.origin)) break;
        return static_dependencies(shared, artifact, install.origin);
      }
    }
  }
  return std::nullopt;
}

std::optional<Finding> check_bindings(const Step& step) {
  std::map<std::string, std::string> indexes, sources, makings;
  for (const auto& install : step.installs) {
    for (const auto& artifact : install.artifacts) {
      const auto& [name, first] = *sources.emplace(artifact.name, install.source).first;
      if (first == install.source) continue;
      const auto message = fmt::format("one step takes {} from both {} and {}", name, first, install.source);
      return checks::finding(checks::Kind::conflict, message, "keep it in one of the rules", {name},
                             install.origin);
    }
    for (const auto* artifact : wheels_to_build(install)) {
      if (artifact->from.empty()) continue;
      const auto& [name, first] = *makings.emplace(artifact->name, artifact->from).first;
      if (first == artifact->from || !(is_dependency_source(first) || is_dependency_source(artifact->from)))
        continue;
      const auto message = fmt::format("one step builds {} from both {} and {}", name, first, artifact->from);
      return checks::finding(checks::Kind::conflict, message, "keep it in one of the rules", {name},
                             install.origin);
    }
    if (!install.index) continue;
    for (const auto& text : install.requirements) {
      const auto& [name, first] = *indexes.emplace(Requirement::parse(text).name, install.index->key()).first;
      if (first == install.index->key()) continue;
      const auto message =
          fmt::format("{} is bound to two indexes, {} and {}", name, first, install.index->key());
      return checks::finding(checks::Kind::conflict, message, "keep it in one of the rules", {name},
                             install.origin);
    }
  }
  return std::nullopt;
}

void add_pins(const Pins& pins, resolve::Request& request, CellProvider& provider) {
  constexpr const char* k_origin = "the pins";
  std::erase_if(request.constraints, [&](const resolve::Root& root) { return root.origin == k_origin; });
  for (const auto& name : pins.freed) {
    std::erase_if(request.constraints,
                  [&](const resolve::Root& root) { return root.requirement.name == name; });
    for (auto& root : request.roots) {
      if (root.requirement.name == name) root.requirement.specifiers = {};
    }
    provider.bindings().hashes.erase(name);
  }
  for (const auto& limit : pins.limits) request.constraints.push_back({Requirement::parse(limit), k_origin});
  for (const auto& [name, text] : pins.preferred) {
    const auto version = Version::parse(text);
    if (version && !request.artifacts.contains(name)) request.preferred[name] = *version;
  }
}

/// Binds the package to its wheels, or stands in for them until they are built.
std::optional<Finding> ask_for_built(Shared& shared, const Cell& cell, const Install& install,
                                     const Artifact& artifact, resolve::Request& request,
                                     CellProvider& provider) {
  if (is_dependency_source(artifact.from)) request.from_sources.insert(artifact.name);
  if (!shared.wheels.folder(install.source)) {
    request.unbuilt_artifacts.emplace(artifact.name, static_dependencies(shared, artifact, install.origin));
    return check_pyproject(shared, artifact, install.origin, request.python);
  }
  auto wheels = built_wheels(shared, cell, install, artifact);
  if (const auto* problem = std::get_if<Finding>(&wheels)) return *problem;
  request.artifacts.insert(artifact.name);
  provider.bind_artifact(artifact.name, std::get<CellProvider::Built>(std::move(wheels)));
  return std::nullopt;
}

void add_lines(const Lines& lines, bool no_deps, std::vector<resolve::Root>& to, CellProvider& provider) {
  for (const auto& [requirement, location, hashes, wheels] : lines) {
    const resolve::Root root{requirement, location.to_string(), no_deps};
    const auto is_it = [&](const resolve::Root& other) {
      return other.origin == root.origin && other.requirement == requirement && other.no_deps == no_deps;
    };
    if (std::ranges::none_of(to, is_it)) to.push_back(root);
    if (!hashes.empty())
      provider.bindings().hashes[requirement.name][location] = {requirement.specifiers, hashes};
    provider.bindings().locked_wheels.insert(wheels.begin(), wheels.end());
  }
}

/// As with pip, a -c holds for the one install whose file has it.
void drop_constraints_of_steps(Shared& shared, const Cell& cell, resolve::Request& request) {
  std::set<std::string> origins;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& line : listed_constraints(shared, cell, install))
        origins.insert(line.location.to_string());
    }
  }
  std::erase_if(request.constraints,
                [&](const resolve::Root& root) { return origins.contains(root.origin); });
}

resolve::Prefer preference_for(Strategy strategy) {
  if (strategy == Strategy::newest) return resolve::Prefer::newest;
  return strategy == Strategy::oldest ? resolve::Prefer::oldest : resolve::Prefer::oldest_direct;
}

}  // namespace

resolve::Request base_request(const Shared& shared, const Cell& cell) {
  resolve::Request request{.target = tag_target_of(cell.target),
                           .environment = markers_of(cell.target),
                           .prefer = preference_for(cell.strategy),
                           .prereleases = cell.prereleases,
                           .exclude_newer = shared.options.exclude_newer};
  request.python = *Version::parse(request.environment.python_full_version);
  for (const auto& constraint : cell.constraints) {
    if (constraint.until < shared.client.replay_date().value_or(today())) continue;
    request.constraints.push_back(
        {Requirement::parse(constraint.requirement), constraint.origin.to_string()});
  }
  if (shared.release) {
    for (auto& name : shared.release->projects()) request.artifacts.insert(std::move(name));
  }
  return request;
}

std::optional<Finding> ask_for_step(Shared& shared, const Cell& cell, const Step& step,
                                    resolve::Request& request, CellProvider& provider) {
  if (auto problem = check_bindings(step)) return problem;
  request.roots.clear();
  drop_constraints_of_steps(shared, cell, request);
  add_lines(constraints_in_files(shared, cell), false, request.constraints, provider);
  std::vector<IndexRef> preferred;
  for (const auto& install : step.installs) {
    const auto add = [&](Requirement requirement, const Location& origin) {
      request.roots.push_back({std::move(requirement), origin.to_string(), install.no_deps});
    };
    for (const auto* artifact : wheels_to_build(install)) {
      add({.name = artifact->name, .extras = artifact->extras}, install.origin);
      if (auto problem = ask_for_built(shared, cell, install, *artifact, request, provider)) return problem;
    }
    for (const auto& text : install.requirements) {
      add(Requirement::parse(text), install.origin);
      if (install.index) provider.bind(request.roots.back().requirement.name, *install.index);
    }
    add_lines(listed_requirements(shared, cell, install), install.no_deps, request.roots, provider);
    add_lines(listed_constraints(shared, cell, install), false, request.constraints, provider);
    request.left_out.insert(install.without.begin(), install.without.end());
    if (install.index && install.index_serves_dependencies) preferred.push_back(*install.index);
    if (!install.floor) continue;

    const auto& floor = *install.floor;
    const auto dependencies = dependencies_behind(shared, cell, floor);
    const auto bound =
        dependencies ? lower_bound_in(*dependencies, floor, request.environment) : std::nullopt;
    if (dependencies && !bound) {
      const Requirement asked{.name = floor.artifact, .extras = floor.extras};
      const auto message = fmt::format("{} puts no lower bound on {}", asked.to_string(), floor.package);
      return checks::finding(checks::Kind::no_floor, message,
                             "give it a >= bound, or name the extra that has one",
                             {floor.package, floor.artifact}, install.origin);
    }
    add(Requirement::parse(bound ? floor.package + "==" + bound->to_string() : floor.package),
        install.origin);
    if (install.index) provider.bind(floor.package, *install.index);
  }
  provider.prefer(preferred);
  add_pins(step.pins, request, provider);
  return std::nullopt;
}

std::vector<Finding> unchecked_dependencies(Shared& shared, const Step& step) {
  std::vector<Finding> warnings;
  for (const auto& install : step.installs) {
    if (install.no_deps || shared.wheels.folder(install.source)) continue;
    for (const auto* artifact : wheels_to_build(install)) {
      if (has_known_dependencies(shared, *artifact, install.origin)) continue;
      warnings.push_back(checks::finding(
          checks::Kind::unchecked_dependencies,
          fmt::format("the dependencies of {} were not checked: they are not known until it is built",
                      artifact->name),
          {}, {artifact->name}, install.origin));
    }
  }
  return warnings;
}

std::set<std::string> unbuilt_artifacts(const WheelSources& wheels, const Cell& cell) {
  std::set<std::string> unbuilt;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      if (wheels.folder(install.source)) continue;
      for (const auto* artifact : wheels_to_build(install))
        unbuilt.insert(artifact->name + " from " + install.source);
    }
  }
  return unbuilt;
}

}  // namespace cumatrix::plan
