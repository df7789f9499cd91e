#include "plan/resolution/resolution.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/model/metadata_digest.hpp"
#include "plan/resolution/listed_requirements.hpp"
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
      static_cast<int>(cell.strategy), cell.prereleases, static_cast<int>(cell.entry.kind));
  add_index(cell.default_index);
  for (const auto& constraint : cell.constraints)
    add(constraint.requirement, constraint.origin.to_string(), constraint.reason);
  for (const auto& file : cell.constraint_files) add("constraints", file.path, file.without);
  for (const auto& step : cell.steps) {
    add(step.pins.preferred, step.pins.limits, step.pins.freed);
    if (const auto& checkout = step.checkout) {
      add("checkout", checkout->git, checkout->ref, checkout->without);
      for (const auto& group : checkout->groups) add(group.pyproject, group.name);
    }
    add("step", step.id, step.fresh);
    for (const auto& install : step.installs) {
      add("install", install.origin.to_string(), install.source, install.requirements, install.no_deps,
          install.index_serves_dependencies);
      for (const auto* artifact : wheels_to_build(install))
        add(artifact->name, artifact->extras, artifact->pyproject, artifact->variant, artifact->from);
      add(install.requirement_files, install.without);
      for (const auto& group : install.groups) add(group.pyproject, group.name);
      if (install.floor) add(install.floor->package, install.floor->artifact, install.floor->extras);
      if (install.index) add_index(*install.index);
    }
  }
  return key;
}

/// Each constraint's reason goes under the line that cites it.
std::string with_reasons(const resolve::Conflict& conflict, const Cell& cell) {
  std::vector<std::string> lines;
  for (const auto& line : conflict.lines) {
    lines.push_back(line);
    for (const auto& [requirement, origin, reason, until] : cell.constraints) {
      if (reason.empty() || !line.starts_with(origin.to_string() + ' ') ||
          !line.ends_with(' ' + Requirement::parse(requirement).to_string_without_marker()))
        continue;
      lines.push_back(fmt::format("  reason: {}{}", reason,
                                  until == Exemption::k_never ? "" : " (until " + format_date(until) + ")"));
    }
  }
  return join(lines, "\n");
}

}  // namespace

Resolution::Resolution(Shared& shared, const Cell& cell, bool keep_solvers)
    : provider(shared, cell),
      m_shared(shared),
      m_cell(cell),
      m_keep_solvers(keep_solvers),
      m_request(base_request(shared, cell)) {
  if (std::ranges::all_of(cell.steps,
                          [](const Step& step) { return step.installs.empty() && !step.checkout; }))
    return;
  for (auto& outside : check_locks(shared, cell)) remarks.add(std::move(outside));
}

void Resolution::enter(const Step& step) {
  if (m_aside) {
    m_request = std::move(m_aside->request);
    provider.bindings() = std::move(m_aside->bindings);
    m_installed = std::move(m_aside->installed);
    m_needs = std::move(m_aside->needs);
    m_aside.reset();
  }
  if (!step.fresh) return;
  m_aside = {std::exchange(m_request, base_request(m_shared, m_cell)), std::exchange(provider.bindings(), {}),
             std::exchange(m_installed, {}), std::exchange(m_needs, {})};
}

bool Resolution::advance() {
  while (!problem && steps.size() < m_cell.steps.size()) {
    if (!m_solver) {
      enter(m_cell.steps[steps.size()]);
      problem = ask_for_step(m_shared, m_cell, m_cell.steps[steps.size()], m_request, provider);
      if (problem) break;
      for (const auto& warning : unchecked_dependencies(m_shared, m_cell.steps[steps.size()]))
        remarks.warn(warning);
      prefer_newest_builds();
      m_solver.emplace(m_request, provider);
    }
    const auto& outcome = m_solver->advance();
    if (std::holds_alternative<resolve::Waiting>(outcome)) return false;
    if (const auto* failure = std::get_if<resolve::Failure>(&outcome); failure && take(*failure)) {
      m_solver.emplace(m_request, provider);
      continue;
    }
    const auto* solution = std::get_if<resolve::Solution>(&outcome);
    if (solution && !m_doubt && take_checkout(*solution)) {
      m_solver.emplace(m_request, provider);
      continue;
    }
    if (solution && m_cell.entry.kind == CellKind::gate && m_cell.strategy == Strategy::newest &&
        !m_fallback && !m_doubt) {
      const auto demand = hold_to_newest(*solution);
      if (demand == State::waiting) return false;
      if (demand == State::ready) {
        m_fallback = std::exchange(m_solver, resolve::Solver(m_request, provider));
        continue;
      }
    }
    if (const auto* found = std::get_if<resolve::Conflict>(&outcome); found && m_fallback) {
      fall_behind(*found);
      std::swap(m_solver, m_fallback);
      take(std::get<resolve::Solution>(m_solver->advance()));
    } else if (found) {
      take(*found);
    } else if (m_doubt) {
      problem = m_doubt;
    } else {
      take(*solution);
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
  problem = checks::finding(kind_of(found.kind), with_reasons(found, m_cell), {}, {found.package});
  problem->cause = found.cause;
  if (found.kind == resolve::Conflict::Kind::no_package && provider.suspects_address())
    problem->fixes.emplace_back("check the default index's address: as a rule it ends in /simple/");
  const auto offer_to_build = [&](const char* from) {
    problem->fixes.push_back(
        fmt::format("build it, with an install rule {{ artifact: {}, from: {} }}", found.package, from));
  };
  if (found.kind == resolve::Conflict::Kind::direct_url) offer_to_build("git+ADDRESS");
  if (found.cause.ends_with("has only an sdist") && !m_shared.release) offer_to_build("sdist");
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
  check_hashes(solution);
  auto& step = steps.emplace_back();
  for (const auto& resolved : solution.packages) {
    const auto& name = resolved.name;
    if (resolved.required_by.front().package.empty()) m_needs.asked.push_back(name);
    const auto leaves_needs_out = [&](const resolve::Root& root) {
      return root.no_deps && root.requirement.name == name;
    };
    const bool bare = std::ranges::any_of(m_request.roots, leaves_needs_out);
    if (!bare) m_needs.add(name, resolved.metadata, resolved.extras, m_request.environment);
    if (!resolved.file) {
      m_installed.erase(name);
      continue;
    }
    auto package = provider.adopt(name, resolved.version, *resolved.file);
    if (package.sha256.empty() && !package.index.empty() && resolved.metadata) {
      package.metadata = digest_of(*resolved.metadata);
    }
    m_request.preferred[name] = resolved.version;
    if (std::exchange(m_installed[name], package) == package) continue;
    step.changes.push_back(package);
    if (bare) m_needs.of.erase(name);
    if (!package.source.empty()) check_build(package, resolved);
  }
  for (const auto& installed : m_installed) step.environment.push_back(installed.second);
  step.needs = m_needs;
  for (const auto& note : solution.notes) take(note);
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
  for (const auto& [key, resolution] : m_known)
    any |= !resolution->problem && resolution->provider.revalidate_absent();
  if (any) clear();
  return any;
}

}  // namespace cumatrix::plan
