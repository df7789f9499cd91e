#include "resolve/pubgrub.hpp"

#include <algorithm>
#include <set>

namespace cumatrix::resolve {
namespace {

/// Adds a term to a conjunction.
void conjoin(std::vector<Pubgrub::Term>& terms, Pubgrub::Term term) {
  for (Pubgrub::Term& present : terms) {
    if (present.variable != term.variable) continue;
    present.states &= term.states;
    return;
  }
  if (!(~term.states).empty()) terms.push_back(std::move(term));
}

}  // namespace

Pubgrub::Variable Pubgrub::add_variable(std::size_t releases) {
  m_variables.push_back({.everything = ~VersionSet::none(releases)});
  return m_variables.size() - 1;
}

std::optional<Pubgrub::Rule> Pubgrub::forbid(std::vector<Term> terms, std::size_t fact) {
  Incompatibility rule{.fact = fact};
  for (Term& term : terms) conjoin(rule.terms, std::move(term));
  if (std::any_of(rule.terms.begin(), rule.terms.end(),
                  [](const Term& term) { return term.states.empty(); })) {
    return std::nullopt;
  }
  m_rules.push_back(std::move(rule));
  watch(m_rules.size() - 1);
  return m_rules.size() - 1;
}

void Pubgrub::watch(Rule rule) {
  for (const Term& term : terms(rule)) m_variables[term.variable].rules.push_back(rule);
  m_new_rules.push_back(rule);
}

const VersionSet& Pubgrub::allowed(Variable variable) const {
  const VariableState& state = m_variables[variable];
  return state.assignments.empty() ? state.everything : m_trail[state.assignments.back()].allowed;
}

bool Pubgrub::would_break(Rule rule, Variable variable, std::size_t release) const {
  return std::all_of(terms(rule).begin(), terms(rule).end(), [&](const Term& term) {
    return term.variable == variable ? term.states.contains(release)
                                     : allowed(term.variable).subset_of(term.states);
  });
}

void Pubgrub::assign(Variable variable, VersionSet states, std::optional<Rule> cause) {
  VersionSet narrowed = allowed(variable) & states;
  m_variables[variable].assignments.push_back(m_trail.size());
  m_trail.push_back({variable, std::move(states), std::move(narrowed), m_level, cause});
  m_changed.push_back(variable);
}

// Even a decision that narrows nothing counts as a change. A conclusion that backtracking dropped is
// then drawn again at the latest when the last variable that it rests on is decided.
void Pubgrub::decide(Variable variable, std::size_t release) {
  ++m_level;
  m_variables[variable].decision = release;
  assign(variable, VersionSet::only(allowed(variable).releases(), release), std::nullopt);
}

/// If all of the rule's terms but one hold, rules that one out. False if they all hold.
bool Pubgrub::apply(Rule rule) {
  const Term* open = nullptr;
  for (const Term& term : terms(rule)) {
    const VersionSet& states = allowed(term.variable);
    if (states.subset_of(term.states)) continue;
    if (open != nullptr || states.disjoint_from(term.states)) return true;
    open = &term;
  }
  if (open != nullptr) assign(open->variable, ~open->states, rule);
  return open != nullptr;
}

std::optional<Pubgrub::Rule> Pubgrub::find_conflict() {
  while (!m_new_rules.empty()) {
    const Rule rule = m_new_rules.front();
    m_new_rules.pop_front();
    if (!apply(rule)) return rule;
  }
  while (!m_changed.empty()) {
    const Variable variable = m_changed.back();
    std::erase(m_changed, variable);
    // The latest rules are the most general ones.
    const std::vector<Rule>& rules = m_variables[variable].rules;
    for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
      if (!apply(*rule)) return *rule;
    }
  }
  return std::nullopt;
}

bool Pubgrub::propagate() {
  while (const auto conflict = find_conflict()) {
    if (!learn_from(*conflict)) return false;
  }
  return true;
}

/// The position in the trail from which the term holds.
std::size_t Pubgrub::satisfier_of(const Term& term) const {
  const std::vector<std::size_t>& positions = m_variables[term.variable].assignments;
  return *std::partition_point(positions.begin(), positions.end(), [&](std::size_t position) {
    return !m_trail[position].allowed.subset_of(term.states);
  });
}

/// The lowest level at which that one assignment would be enough to break the rule.
std::size_t Pubgrub::level_before(Rule rule, std::size_t satisfier) const {
  const Assignment& last = m_trail[satisfier];
  std::size_t level = 0;
  for (Term term : terms(rule)) {
    if (term.variable == last.variable) {
      if (last.states.subset_of(term.states)) continue;
      term.states |= ~last.states;
    }
    level = std::max(level, m_trail[satisfier_of(term)].level);
  }
  return level;
}

Pubgrub::Rule Pubgrub::resolve(Rule rule, Rule cause, Variable variable) {
  Incompatibility derived{.derived_from = std::pair(rule, cause)};
  VersionSet either = VersionSet::none(allowed(variable).releases());
  for (const Rule parent : {rule, cause}) {
    for (const Term& term : terms(parent)) {
      if (term.variable == variable) {
        either |= term.states;
      } else {
        conjoin(derived.terms, term);
      }
    }
  }
  conjoin(derived.terms, {variable, std::move(either)});
  m_rules.push_back(std::move(derived));
  return m_rules.size() - 1;
}

bool Pubgrub::learn_from(Rule rule) {
  const Rule broken = rule;
  while (!terms(rule).empty()) {
    std::size_t satisfier = 0;
    for (const Term& term : terms(rule)) satisfier = std::max(satisfier, satisfier_of(term));
    const Assignment& last = m_trail[satisfier];
    if (const std::size_t level = level_before(rule, satisfier); level < last.level) {
      m_clashes.push_back({last.variable, rule});
      backtrack(level);
      if (rule == broken) {
        m_new_rules.push_back(rule);
      } else {
        watch(rule);
      }
      return true;
    }
    // A decision is the first of its level, so this assignment has a cause.
    rule = resolve(rule, *last.cause, last.variable);
    m_clashes.push_back({last.variable, rule});
  }
  m_contradiction = rule;
  return false;
}

void Pubgrub::backtrack(std::size_t level) {
  for (; !m_trail.empty() && m_trail.back().level > level; m_trail.pop_back()) {
    VariableState& state = m_variables[m_trail.back().variable];
    state.assignments.pop_back();
    if (!m_trail.back().cause) state.decision.reset();
  }
  m_level = level;
  m_changed.clear();
}

void Pubgrub::undecide(Variable variable) {
  // Nothing can narrow a variable after its decision.
  if (decision(variable)) backtrack(m_trail[m_variables[variable].assignments.back()].level - 1);
}

std::vector<std::size_t> Pubgrub::refutation() const {
  // A rule comes after those that it is derived from, so one pass backwards finds them all.
  std::vector<bool> used(m_contradiction + 1);
  used.back() = true;
  std::set<std::size_t> facts;
  for (Rule rule = used.size(); rule-- > 0;) {
    if (!used[rule]) continue;
    if (const auto& parents = m_rules[rule].derived_from) {
      used[parents->first] = true;
      used[parents->second] = true;
    } else {
      facts.insert(m_rules[rule].fact);
    }
  }
  return {facts.begin(), facts.end()};
}

}  // namespace cumatrix::resolve
