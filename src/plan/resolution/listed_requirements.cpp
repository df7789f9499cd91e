#include "plan/resolution/listed_requirements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/model/build.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

const config::RequirementsFile& file_of_requirements(Shared& shared, const std::string& path,
                                                     const Location& named_at) {
  if (const auto known = shared.requirement_files.find(path); known != shared.requirement_files.end())
    return known->second;
  return shared.requirement_files.emplace(path, config::load_requirements(path, named_at)).first->second;
}

const config::Lock& lock_in(Shared& shared, const ConstraintFile& file) {
  if (const auto known = shared.locks.find(file.path); known != shared.locks.end()) return known->second;
  auto lock = config::parse_lock(file.path, config::read_named_file(file.path, file.origin));
  return shared.locks.emplace(file.path, std::move(lock)).first->second;
}

bool is_built_for(const Cell& cell, const std::string& name) {
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      const auto built = wheels_to_build(install);
      if (std::ranges::find(built, name, &Artifact::name) != built.end()) return true;
    }
  }
  return false;
}

bool holds(const config::RequirementLine& line, const MarkerEnvironment& markers,
           const std::vector<std::string>& without) {
  const auto names_it = [&](const std::string& glob) { return glob_match(glob, line.requirement.name); };
  return line.requirement.applies(markers) && std::ranges::none_of(without, names_it);
}

/// An address is honoured only by a rule that builds that package.
void take_lines(const Cell& cell, const Lines& lines, const std::vector<std::string>& without, Lines& taken) {
  const auto markers = markers_of(cell.target);
  for (const auto& line : lines) {
    const auto& name = line.requirement.name;
    if (!holds(line, markers, without)) continue;
    if (!line.requirement.url.empty() && !is_built_for(cell, name)) {
      throw InputError(
          line.location, fmt::format("{} is required by its address, which cannot be planned", name),
          fmt::format("give an install rule {{ artifact: {0}, from: git+ADDRESS }}, or `without: {0}`",
                      name));
    }
    taken.emplace_back(line).requirement.url.clear();
  }
}

/// A lock has several versions of a package for extras that exclude each other, and each of them will do.
config::RequirementLine any_of_pins(const Lines& pins) {
  auto line = pins.front();
  if (pins.size() == 1) return line;
  const auto by_address =
      std::ranges::find_if(pins, [](const auto& pin) { return !pin.requirement.url.empty(); });
  if (by_address != pins.end()) return *by_address;
  std::vector<Version> versions;
  line.hashes.clear();
  for (const auto& pin : pins) {
    versions.push_back(pin.requirement.specifiers.clauses().front().version.without_local());
    line.wheels.insert(pin.wheels.begin(), pin.wheels.end());
    line.hashes.insert(line.hashes.end(), pin.hashes.begin(), pin.hashes.end());
  }
  if (std::ranges::any_of(pins, [](const auto& pin) { return pin.hashes.empty(); })) line.hashes.clear();
  const auto [least, most] = std::ranges::minmax(versions);
  line.requirement.specifiers =
      SpecifierSet::parse(fmt::format(">={},<={}", least.to_string(), most.to_string()));
  return line;
}

/// What the artifact's pyproject.toml, if it is at hand, asks of that package.
Lines declared_lines(Shared& shared, const Artifact& artifact, const std::string& name) {
  if (artifact.pyproject.empty() && artifact.from.empty()) return {};
  const Path file =
      artifact.pyproject.empty() ? Path(artifact.from) / "pyproject.toml" : Path(artifact.pyproject);
  if (!std::filesystem::exists(file)) return {};
  const auto& pyproject = shared.pyproject(file.lexically_normal().generic_string(), {});
  Lines lines;
  const auto add = [&](const config::Pyproject::Dependencies& dependencies) {
    for (const auto& [requirement, location] : dependencies) {
      if (requirement.name == name && requirement.url.empty()) lines.push_back({requirement, location});
    }
  };
  add(pyproject.dependencies);
  for (const auto& extra : artifact.extras) {
    if (pyproject.extras.contains(extra)) add(pyproject.extras.at(extra));
  }
  return lines;
}

/// A row that names no patch release is run on a late one.
std::vector<MarkerEnvironment> environments_to_run(Target target) {
  constexpr int k_late_patch = 99;
  const auto planned = markers_of(target);
  target.python.patch = target.python.patch.value_or(k_late_patch);
  return {planned, markers_of(target)};
}

std::optional<Finding> check_scope(const config::Lock& lock, const std::string& path, const Target& target) {
  const auto outside = [&](const std::string& scope, const std::string& own, const Location& origin) {
    return checks::finding(
        checks::Kind::outside_lock,
        fmt::format("{} does not cover {}, and would pin this cell only in part\n  it was made for {}", path,
                    own, scope),
        "lock for this cell too, or keep the file to other cells with `when` or `unless`", {}, origin);
  };
  const auto possible = environments_to_run(target);
  const auto has_its_python = [&](const MarkerEnvironment& one) {
    return lock.requires_python.contains(*Version::parse(one.python_full_version));
  };
  const auto python = "Python " + target.python.to_string();
  if (std::ranges::none_of(possible, has_its_python))
    return outside("Python " + lock.requires_python.to_string(), python, lock.python_location);
  std::vector<std::string> others;
  for (const auto& marker : lock.environments) {
    if (std::ranges::any_of(possible, [&](const auto& one) { return marker.evaluate(one); }))
      return std::nullopt;
    others.push_back(marker.to_string());
  }
  if (others.empty()) return std::nullopt;
  return outside(join(others, ", or "), python + " on " + target.platform.name(), lock.environments_location);
}

}  // namespace

Lines listed_requirements(Shared& shared, const Cell& cell, const Install& install) {
  Lines lines;
  for (const auto& group : install.groups) {
    Lines members;
    for (const auto& member :
         shared.pyproject(group.pyproject, install.origin).group(group.name, install.origin))
      members.push_back({member.requirement, member.location});
    take_lines(cell, members, install.without, lines);
  }
  for (const auto& path : install.requirement_files)
    take_lines(cell, file_of_requirements(shared, path, install.origin).requirements, install.without, lines);
  return lines;
}

Lines listed_constraints(Shared& shared, const Cell& cell, const Install& install) {
  Lines lines;
  for (const auto& path : install.requirement_files)
    take_lines(cell, file_of_requirements(shared, path, install.origin).constraints, install.without, lines);
  return lines;
}

Lines constraints_in_files(Shared& shared, const Cell& cell) {
  Lines lines;
  for (const auto& file : cell.constraint_files) {
    if (!config::is_lock_file(file.path)) {
      const auto& read = file_of_requirements(shared, file.path, file.origin);
      take_lines(cell, read.requirements, file.without, lines);
      take_lines(cell, read.constraints, file.without, lines);
      continue;
    }
    const auto markers = markers_of(cell.target);
    std::map<std::string, Lines> by_name;
    for (const auto& pin : lock_in(shared, file).pins) {
      // A lock holds more than any one cell installs, so an address blocks only a cell that needs it.
      const auto& name = pin.requirement.name;
      if (holds(pin, markers, file.without) && (pin.requirement.url.empty() || !is_built_for(cell, name)))
        by_name[name].push_back(pin);
    }
    for (const auto& [name, own] : by_name) {
      // A lock may hold the last release of what is under test now.
      if (!shared.is_under_test(cell, name)) lines.push_back(any_of_pins(own));
    }
  }
  return lines;
}

std::vector<Finding> check_locks(Shared& shared, const Cell& cell) {
  std::vector<Finding> found;
  for (const auto& file : cell.constraint_files) {
    if (!config::is_lock_file(file.path)) continue;
    if (auto problem = check_scope(lock_in(shared, file), file.path, cell.target))
      found.push_back(std::move(*problem));
  }
  return found;
}

Lines lines_on(Shared& shared, const Cell& cell, const std::string& name) {
  Lines lines = constraints_in_files(shared, cell);
  const auto add_all = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
  for (const auto& constraint : cell.constraints) {
    if (constraint.until < shared.client.replay_date().value_or(today())) continue;
    lines.push_back({Requirement::parse(constraint.requirement), constraint.origin});
  }
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& text : install.requirements)
        lines.push_back({Requirement::parse(text), install.origin});
      add_all(listed_requirements(shared, cell, install));
      add_all(listed_constraints(shared, cell, install));
      if (install.no_deps) continue;
      for (const auto& artifact : install.artifacts)
        take_lines(cell, declared_lines(shared, artifact, name), install.without, lines);
    }
  }
  const auto markers = markers_of(cell.target);
  std::erase_if(lines, [&](const auto& line) {
    return line.requirement.name != name || !line.requirement.applies(markers);
  });
  return lines;
}

SpecifierSet limits_of(const Lines& lines) {
  std::vector<Specifier> clauses;
  for (const auto& line : lines) {
    const auto& more = line.requirement.specifiers.clauses();
    clauses.insert(clauses.end(), more.begin(), more.end());
  }
  return SpecifierSet(std::move(clauses));
}

const Location* line_against(const Lines& lines, const std::string& hash) {
  for (const auto& line : lines) {
    // A lock that lists wheels alone, as ours do, says nothing of the sdist.
    if (line.hashes.size() > line.wheels.size() && std::ranges::find(line.hashes, hash) == line.hashes.end())
      return &line.location;
  }
  return nullptr;
}

bool Shared::is_under_test(const Cell& cell, const std::string& name) const {
  const auto names_it = [&](const Install& install) {
    return std::ranges::find(install.artifacts, name, &Artifact::name) != install.artifacts.end();
  };
  return (release && release->listing(name)) || std::ranges::any_of(cell.steps, [&](const Step& step) {
           return std::ranges::any_of(step.installs, names_it);
         });
}

}  // namespace cumatrix::plan
