#include "plan/resolution/resolution.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/model/metadata_digest.hpp"
#include "plan/resolution/step_request.hpp"

namespace cumatrix::plan {
namespace {

/// All of a cell that its resolution depends on.
std::string resolution_key(const Cell& cell, const IndexAddresses& addresses) {
  std::string key;
  const auto add = [&](const auto&... parts) { ((key += fmt::format("{}\n", parts)), ...); };
  const auto add_index = [&](const IndexRef& index) {
    add(index.key(), addresses.apply(index, cell.entry.row).url);
  };
  add(cell.target.python.to_string(), cell.target.platform.name(), cell.target.glibc_minor,
      static_cast<int>(cell.strategy), cell.prereleases);
  add_index(cell.default_index);
  for (const auto& constraint : cell.constraints) add(constraint.requirement, constraint.origin.to_string());
  for (const auto& step : cell.steps) {
    add("step", step.id, step.fresh);
    for (const auto& install : step.installs) {
      add("install", install.origin.to_string(), install.source, install.requirements, install.no_deps,
          install.index_serves_dependencies);
      for (const auto& artifact : install.artifacts) add(artifact.name, artifact.extras, artifact.pyproject);
      for (const auto& group : install.groups) add(group.pyproject, group.name);
      if (install.floor) add(install.floor->package, install.floor->artifact, install.floor->extras);
      if (install.index) add_index(*install.index);
    }
  }
  return key;
}

/// The resolver lies below the table of findings, and gives its own kinds the same names.
checks::Kind kind_of(auto resolvers_kind) {
  return checks::find_kind(to_string(resolvers_kind))->kind;
}

}  // namespace

Resolution::Resolution(Shared& shared, const Cell& cell, bool keep_solvers)
    : provider(shared, cell),
      m_shared(shared),
      m_cell(cell),
      m_keep_solvers(keep_solvers),
      m_request(base_request(shared, cell)) {}

void Resolution::enter(const Step& step) {
  if (m_aside) {
    m_request = std::move(m_aside->request);
    provider.bindings() = std::move(m_aside->bindings);
    m_installed = std::move(m_aside->installed);
    m_aside.reset();
  }
  if (!step.fresh) return;
  m_aside = {std::exchange(m_request, base_request(m_shared, m_cell)), std::exchange(provider.bindings(), {}),
             std::exchange(m_installed, {})};
}

bool Resolution::advance() {
  while (!problem && steps.size() < m_cell.steps.size()) {
    if (!m_solver) {
      enter(m_cell.steps[steps.size()]);
      problem = ask_for_step(m_shared, m_cell, m_cell.steps[steps.size()], m_request, provider);
      if (problem) break;
      m_solver.emplace(m_request, provider);
    }
    const auto& outcome = m_solver->advance();
    if (std::holds_alternative<resolve::Waiting>(outcome)) return false;
    if (const auto* failure = std::get_if<resolve::Failure>(&outcome); failure && take(*failure)) {
      m_solver.emplace(m_request, provider);
      continue;
    }
    if (const auto* found = std::get_if<resolve::Conflict>(&outcome)) {
      take(*found);
    } else if (m_doubt) {
      problem = m_doubt;
    } else {
      take(std::get<resolve::Solution>(outcome));
    }
    if (m_keep_solvers && !(problem && checks::is_doubt(*problem))) solvers.push_back(std::move(*m_solver));
    m_solver.reset();
  }
  return true;
}

// A package that we know nothing of could at best meet every requirement and have none of its own. If the
// step has no solution even then, that is a definite no.
bool Resolution::take(const resolve::Failure& failure) {
  if (!m_doubt)
    m_doubt = checks::finding(failure.package.empty() ? checks::Kind::too_hard : checks::Kind::index_failure,
                              failure.message);
  return !failure.package.empty() && m_request.unbuilt_artifacts.try_emplace(failure.package).second;
}

void Resolution::take(const resolve::Conflict& found) {
  conflict = found;
  problem = checks::finding(kind_of(found.kind), join(found.lines, "\n"), {}, {found.package});
  problem->cause = found.cause;
  if (found.kind == resolve::Conflict::Kind::no_package && provider.suspects_address())
    problem->fixes.emplace_back("check the default index's address: as a rule it ends in /simple/");
  const auto* built = m_shared.wheels.folder(WheelSources::k_main);
  if (built && built->listing(found.package) && !m_request.artifacts.contains(found.package)) {
    problem->fixes.push_back(fmt::format(
        "the wheel folder of main has {}: name it as an `artifact` to test that one", found.package));
  }
  const auto& step = m_cell.steps[steps.size()];
  for (const auto& install : step.installs) {
    if (!found.origins.empty() && install.origin.to_string() == found.origins.front())
      problem->origin = install.origin;
  }
}

void Resolution::take(const resolve::Solution& solution) {
  auto& step = steps.emplace_back();
  for (const auto& resolved : solution.packages) {
    if (!resolved.file) {
      m_installed.erase(resolved.name);
      continue;
    }
    auto package = provider.adopt(resolved.name, resolved.version, *resolved.file);
    if (package.sha256.empty() && !package.index.empty() && resolved.metadata) {
      package.metadata = digest_of(*resolved.metadata);
      auto warning = checks::finding(
          checks::Kind::no_hash,
          fmt::format("the index gives no hash for {}, so it is held only to its metadata", package.file), {},
          {package.name});
      warning.cause = "the index gives no hash for " + package.name;
      warn(warning);
    }
    if (m_installed[package.name].package != package) step.changes.push_back(package);
    const bool bare = std::any_of(
        m_request.roots.begin(), m_request.roots.end(),
        [&](const resolve::Root& root) { return root.no_deps && root.requirement.name == package.name; });
    m_installed[package.name] = {package, bare ? nullptr : resolved.metadata};
    m_request.preferred[package.name] = resolved.version;
  }
  for (const auto& [name, installed] : m_installed) {
    step.environment.push_back(installed.package);
    if (name != "torch" || !installed.metadata) continue;
    for (const auto& need : installed.metadata->requires_dist) {
      if (need.applies(m_request.environment)) step.torch_needs.push_back(need.name);
    }
  }
  for (const auto& note : solution.notes) {
    if (note.kind == resolve::Note::Kind::older_version) {
      older_versions.push_back(note);
    } else {
      warn(checks::finding(kind_of(note.kind), note.message, {}, {note.package}));
    }
  }
  if (steps.size() > 1) warn_of_broken_requirements(step.changes);
}

void Resolution::warn(const Finding& warning) {
  if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end()) warnings.push_back(warning);
}

/// Like an installer, a step answers only for its own requirements.
void Resolution::warn_of_broken_requirements(const std::vector<Package>& changes) {
  for (const auto& [name, installed] : m_installed) {
    if (!installed.metadata) continue;
    for (const auto& need : installed.metadata->requires_dist) {
      const auto change =
          std::find_if(changes.begin(), changes.end(), [&](const Package& p) { return p.name == need.name; });
      if (change == changes.end() || !need.applies(m_request.environment)) continue;
      if (need.specifiers.contains(m_request.preferred.at(need.name))) continue;
      warn(checks::finding(checks::Kind::broken_requirement,
                           fmt::format("step {} installs {} {}, but {} {} needs {}",
                                       m_cell.steps[steps.size() - 1].id, change->name, change->version, name,
                                       installed.package.version, need.to_string_without_marker()),
                           {}, {change->name, name}));
    }
  }
}

std::vector<std::shared_ptr<Resolution>> Resolutions::resolve(const std::vector<Cell>& cells) {
  std::vector<std::shared_ptr<Resolution>> all;
  std::vector<Resolution*> running;
  for (const auto& cell : cells) {
    auto& known = m_known[resolution_key(cell, shared.options.addresses)];
    if (!known) {
      known = std::make_shared<Resolution>(shared, cell);
      running.push_back(known.get());
    }
    all.push_back(known);
  }
  finish(std::move(running));
  return all;
}

void Resolutions::finish(std::vector<Resolution*> running) {
  const auto total = running.size();
  for (bool answers_may_come = true;; answers_may_come = shared.client.wait()) {
    std::erase_if(running, [](Resolution* resolution) { return resolution->advance(); });
    if (shared.options.on_progress)
      shared.options.on_progress(total - running.size(), total, shared.client.progress());
    if (running.empty()) return;
    if (!answers_may_come && shared.client.progress().pending == 0) {
      throw std::logic_error("a resolution waits for an answer that was never asked for");
    }
  }
}

bool Resolutions::revalidate(const std::vector<std::shared_ptr<Resolution>>& resolutions) {
  const std::set<std::shared_ptr<Resolution>> distinct(resolutions.begin(), resolutions.end());
  bool any = false;
  for (const auto& resolution : distinct) any |= resolution->provider.revalidate();
  if (any) clear();
  return any;
}

}  // namespace cumatrix::plan
