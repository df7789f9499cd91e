#include "resolve/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cumatrix::resolve {

Search::Result Search::advance() {
  Stop stop = m_started ? std::nullopt : start();
  while (!stop) {
    stop = step();
    if (!stop && ++m_steps > m_table.request().step_limit) {
      return Failure{.message =
                         fmt::format("gave up after {} steps of the search; narrower requirements shorten it",
                                     m_table.request().step_limit)};
    }
  }
  if (std::holds_alternative<Waiting>(*stop)) look_ahead();
  return std::move(*stop);
}

Search::Stop Search::start() {
  std::vector<const Requirement*> requirements;
  for (const Root& root : m_table.request().roots) requirements.push_back(&root.requirement);
  if (Stop stop = list_all(requirements)) return stop;
  for (const Root& root : m_table.request().roots) {
    require({.kind = Fact::Kind::root, .requirement = &root.requirement, .root = &root}, {});
  }
  m_started = true;
  m_looked_ahead_at.reset();
  return propagate();
}

/// A step that waits changes nothing, so it is simply taken again.
Search::Stop Search::step() {
  const auto variable = next_variable();
  if (!variable) {
    Selection selection;
    for (const Node& node : m_nodes) {
      if (const auto release = m_pubgrub.decision(node.base)) selection[node.project] = *release;
    }
    return selection;
  }
  const Node& node = m_nodes[*variable];
  if (!node.extra.empty()) return try_release(*variable, *m_pubgrub.decision(node.base));

  Project& project = *node.project;
  const VersionSet& allowed = m_pubgrub.allowed(*variable);
  const auto release = m_table.best(project, allowed);
  if (!release) return refuse(*variable, allowed);
  Candidate& candidate = m_table.candidate(project, *release);
  const bool asked_before = candidate.asked;
  const State state = m_table.fetch(project, *release);
  if (state == State::waiting) {
    const auto rejected = std::count_if(project.candidates.begin(), project.candidates.end(),
                                        [](const auto& entry) { return entry.second.tried; });
    if (rejected > 0 && !asked_before) {
      m_foresight.expect_more_rejections(project, allowed, static_cast<std::size_t>(rejected));
    }
    return Waiting{};
  }
  if (state == State::failed) return Failure{project.name, candidate.metadata.reason};
  candidate.tried = true;
  if (candidate.metadata_refusal != Refusal::none)
    return refuse(*variable, VersionSet::only(project.releases, *release));
  return try_release(*variable, *release);
}

std::optional<Pubgrub::Variable> Search::next_variable() const {
  std::optional<std::pair<Priorities::Rank, Pubgrub::Variable>> next;
  for (Pubgrub::Variable variable = 0; variable < m_nodes.size(); ++variable) {
    if (m_pubgrub.decision(variable) || m_pubgrub.allowed(variable).may_be_left_out()) continue;
    const Node& node = m_nodes[variable];
    if (!node.extra.empty() && !m_pubgrub.decision(node.base)) continue;
    const std::pair entry(m_priorities.rank(*node.project), variable);
    if (!next || entry < *next) next = entry;
  }
  return next ? std::optional(next->second) : std::nullopt;
}

Search::Stop Search::try_release(Pubgrub::Variable variable, std::size_t release) {
  const Node& node = m_nodes[variable];
  Project& project = *node.project;
  const std::size_t value = node.extra.empty() ? release : 0;
  std::set<std::string>& expanded = m_table.candidate(project, release).expanded;
  if (!expanded.contains(node.extra)) {
    const auto requirements = m_table.dependencies(project, release, node.extra);
    if (Stop stop = list_all(requirements)) return stop;
    std::vector<Pubgrub::Term> when = {{node.base, VersionSet::only(project.releases, release)}};
    if (!node.extra.empty()) when.push_back({variable, VersionSet::only(1, 0)});
    std::vector<Pubgrub::Rule> rules;
    for (const Requirement* requirement : requirements) {
      const Fact fact{.kind = Fact::Kind::dependency,
                      .requirement = requirement,
                      .parent = &project,
                      .parent_release = release,
                      .extra = node.extra};
      for (const Pubgrub::Rule rule : require(fact, when)) rules.push_back(rule);
    }
    expanded.insert(node.extra);
    // A release that cannot work is ruled out where it stands, which spares the other decisions.
    const auto broken = std::find_if(rules.begin(), rules.end(), [&](Pubgrub::Rule rule) {
      return m_pubgrub.would_break(rule, variable, value);
    });
    if (broken != rules.end()) {
      count_conflict(variable, *broken);
      return propagate();
    }
  }
  m_pubgrub.decide(variable, value);
  return propagate();
}

/// Asks for all of the pages. The first in order that is not there decides, however the answers arrive.
Search::Stop Search::list_all(const std::vector<const Requirement*>& requirements) {
  const Project* unlisted = nullptr;
  for (const Requirement* requirement : requirements) {
    Project& project = m_table.project(requirement->name);
    m_table.list(project);
    if (unlisted == nullptr && !project.listed()) unlisted = &project;
  }
  if (unlisted == nullptr) return std::nullopt;
  if (unlisted->listing.state == State::waiting) return Waiting{};
  return Failure{unlisted->name, unlisted->listing.reason};
}

Search::Stop Search::refuse(Pubgrub::Variable variable, const VersionSet& releases) {
  m_facts.push_back(
      {.kind = Fact::Kind::refused, .project = m_nodes[variable].project, .versions = releases});
  m_pubgrub.forbid({{variable, releases}}, m_facts.size() - 1);
  return propagate();
}

Pubgrub::Variable Search::variable_of(Project& project, const std::string& extra) {
  if (const auto found = m_variables.find({&project, extra}); found != m_variables.end())
    return found->second;
  const Pubgrub::Variable variable = m_pubgrub.add_variable(extra.empty() ? project.releases : 1);
  m_variables[{&project, extra}] = variable;
  m_nodes.push_back({.project = &project, .extra = extra, .base = m_variables.at({&project, {}})});
  if (!extra.empty()) return variable;
  for (const Root* root : project.constraints) {
    const VersionSet versions = matching(project, root->requirement);
    m_facts.push_back({Fact::Kind::constraint, &project, versions, &root->requirement, root});
    m_pubgrub.forbid({{variable, ~versions & VersionSet::any_release(project.releases)}}, m_facts.size() - 1);
    m_priorities.on_required(project, root->requirement.specifiers.has_pin());
  }
  return variable;
}

/// Adds the rules that the fact's requirement is met whenever all of `when` holds.
std::vector<Pubgrub::Rule> Search::require(Fact fact, const std::vector<Pubgrub::Term>& when) {
  const Requirement& requirement = *fact.requirement;
  Project& project = m_table.project(requirement.name);
  project.direct |= fact.parent != nullptr && fact.parent->artifact;
  m_priorities.on_required(project, requirement.specifiers.has_pin());
  fact.project = &project;
  fact.versions = matching(project, requirement);
  const std::size_t number = m_facts.size();
  m_facts.push_back(std::move(fact));

  std::vector<Pubgrub::Term> unmet = {{variable_of(project, {}), ~m_facts[number].versions}};
  for (const std::string& extra : requirement.extras)
    unmet.push_back({variable_of(project, extra), ~VersionSet::only(1, 0)});
  std::vector<Pubgrub::Rule> rules;
  for (Pubgrub::Term& term : unmet) {
    std::vector<Pubgrub::Term> terms = when;
    terms.push_back(std::move(term));
    if (const auto rule = m_pubgrub.forbid(std::move(terms), number)) rules.push_back(*rule);
  }
  return rules;
}

Search::Stop Search::propagate() {
  if (!m_pubgrub.propagate()) {
    Refutation refutation;
    for (const std::size_t fact : m_pubgrub.refutation()) refutation.push_back(&m_facts[fact]);
    return refutation;
  }
  for (const Pubgrub::Clash& clash : m_pubgrub.take_clashes()) count_conflict(clash.variable, clash.rule);
  for (const Project* project : std::exchange(m_demoted, {}))
    m_pubgrub.undecide(m_variables.at({project, {}}));
  return std::nullopt;
}

void Search::count_conflict(Pubgrub::Variable rejected, Pubgrub::Rule rule) {
  const Project& project = *m_nodes[rejected].project;
  std::vector<const Project*> culprits;
  for (const Pubgrub::Term& term : m_pubgrub.terms(rule)) {
    const Node& node = m_nodes[term.variable];
    if (node.project != &project && node.extra.empty()) culprits.push_back(node.project);
  }
  for (const Project* demoted : m_priorities.on_conflict(project, culprits)) m_demoted.push_back(demoted);
}

void Search::look_ahead() {
  if (std::exchange(m_looked_ahead_at, m_steps) != m_steps) {
    if (!m_started) {
      for (const Root& root : m_table.request().roots) m_foresight.expect(root.requirement);
    }
    for (Pubgrub::Variable variable = 0; variable < m_nodes.size(); ++variable) {
      if (m_pubgrub.allowed(variable).may_be_left_out()) continue;
      const Node& node = m_nodes[variable];
      m_foresight.expect(*node.project, m_pubgrub.allowed(node.base), node.extra);
      m_foresight.set_decided(*node.project, m_pubgrub.decision(node.base).has_value());
    }
  }
  m_foresight.advance();
}

}  // namespace cumatrix::resolve
