#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "resolve/version_set.hpp"

namespace cumatrix::resolve {

/// PubGrub's propagation and conflict-driven learning. It knows nothing of Python, and the caller
/// makes the decisions.
class Pubgrub {
public:
  using Variable = std::size_t;
  using Rule = std::size_t;

  /// Holds when the variable is in one of these states.
  struct Term {
    Variable variable = 0;
    VersionSet states;
  };
  /// One step in learning from a conflict: the latest assignment of `variable` broke `rule`.
  struct Clash {
    Variable variable = 0;
    Rule rule = 0;
  };

  Variable add_variable(std::size_t releases);
  /// States that the terms cannot all hold; `fact` is the caller's number for why. It takes effect in
  /// the next propagate(). Gives nothing when they never could.
  std::optional<Rule> forbid(std::vector<Term> terms, std::size_t fact);
  /// The release must be allowed.
  void decide(Variable variable, std::size_t release);
  /// Draws all conclusions, and takes back the decisions that lead to a conflict.
  /// False when there is no solution.
  bool propagate();
  /// Takes back that decision, if it is made, and all later ones.
  void undecide(Variable variable);

  const VersionSet& allowed(Variable variable) const;
  std::optional<std::size_t> decision(Variable variable) const { return m_variables[variable].decision; }
  const std::vector<Term>& terms(Rule rule) const { return m_rules[rule].terms; }
  bool would_break(Rule rule, Variable variable, std::size_t release) const;
  /// Those since the last call.
  std::vector<Clash> take_clashes() { return std::exchange(m_clashes, {}); }
  /// After propagate() gave false: the facts that leave no solution, in ascending order.
  std::vector<std::size_t> refutation() const;

private:
  struct Incompatibility {
    std::vector<Term> terms;  ///< One a variable at most, and none that always holds.
    std::size_t fact = 0;
    std::optional<std::pair<Rule, Rule>> derived_from;
  };
  struct Assignment {
    Variable variable = 0;
    VersionSet states;   ///< What this assignment says.
    VersionSet allowed;  ///< That, and all earlier ones of the variable.
    std::size_t level = 0;
    std::optional<Rule> cause;  ///< None for a decision.
  };
  struct VariableState {
    VersionSet everything;
    std::vector<std::size_t> assignments;  ///< Positions in the trail.
    std::vector<Rule> rules;
    std::optional<std::size_t> decision;
  };

  void watch(Rule rule);
  void assign(Variable variable, VersionSet states, std::optional<Rule> cause);
  bool apply(Rule rule);
  std::optional<Rule> find_conflict();
  bool learn_from(Rule rule);
  std::size_t satisfier_of(const Term& term) const;
  std::size_t level_before(Rule rule, std::size_t satisfier) const;
  Rule resolve(Rule rule, Rule cause, Variable variable);
  void backtrack(std::size_t level);

  std::vector<VariableState> m_variables;
  std::deque<Incompatibility> m_rules;
  std::vector<Assignment> m_trail;
  std::size_t m_level = 0;
  std::deque<Rule> m_new_rules;
  std::vector<Variable> m_changed;
  std::vector<Clash> m_clashes;
  Rule m_contradiction = 0;
};

}  // namespace cumatrix::resolve
