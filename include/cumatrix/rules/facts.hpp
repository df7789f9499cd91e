#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/rules/rules.hpp"
#include "cumatrix/rules/versions.hpp"

namespace cumatrix::rules {

/// Whether the folder of `source` has a wheel of the artifact for the target. It must say yes where no
/// folder was given, which leaves the cell pending. An empty function always says yes.
using HasWheel =
    std::function<bool(const std::string& source, const Artifact& artifact, const Target& target)>;

/// ARCH, PY_VER, CUDA_VER and the other keys of a row that mean something to cumatrix.
const std::vector<std::string>& known_row_keys();
bool is_known_row_key(std::string_view key);
/// What a row that lacks this key has all the same; empty for most.
std::string value_when_absent(const std::string& key);
/// "os", "tier", "platform" and the rest, each with the row key that it follows, if any.
const std::map<std::string, std::string>& derived_facts();
/// The usual spelling of a known key's value: amd64 for x86_64, 1 for true. Other text is unchanged.
std::string usual_spelling(std::string_view key, std::string_view value);
/// The same for a selector's pattern, which may start with `==` or `!=`.
std::string usual_pattern(std::string_view key, std::string_view pattern);
/// Why a known key cannot have this value, in its usual spelling; the diagnostic has no location.
std::optional<Diagnostic> value_fault(std::string_view key, const std::string& value);

/// The names, with all that they depend on through derived facts, defaults, vars and groups.
std::set<std::string> inputs_of(const Rules& rules, std::set<std::string> names);

/// What selectors and placeholders see of one cell. Vars and sources are worked out when first
/// asked for, so each may use any other; a cycle is an InputError. `rules` and `versions` must
/// outlive it.
class Facts {
public:
  Facts(const Rules& rules, const Versions& versions, MatrixEntry entry, HasWheel has_wheel = {});
  /// With the sources that the cell was given.
  Facts(const Rules& rules, const Versions& versions, const Cell& cell);
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;

  /// With the rules' defaults added.
  const MatrixEntry& entry() const { return m_entry; }
  /// Empty if there is no such fact.
  std::string get(const std::string& name);
  const Lookup& lookup() const { return m_lookup; }

  bool matches(const Selector& selector) const { return selector.matches(m_lookup); }
  bool allows(const Guard& guard);
  std::string fill(const Template& text) const { return text.render(m_lookup); }
  /// Null if no alternative applies.
  const Alternative* choose(const Choice& choice);
  std::string value_of(const Choice& choice);
  /// The rule that wins in the group; null if none does.
  const InstallRule* winner(const InstallGroup& group);

  /// Of rules that `if_available` passed over.
  const std::vector<std::string>& notes() const { return m_notes; }
  /// The numbers of the guards that have allowed this cell so far.
  const std::vector<int>& guards_passed() const { return m_guards_passed; }

private:
  class Evaluation;

  void apply_defaults();
  std::string derive(const std::string& name) const;
  bool is_available(const InstallGroup& group, const InstallRule& rule);

  const Rules& m_rules;
  const Versions& m_versions;
  MatrixEntry m_entry;
  HasWheel m_has_wheel;
  Lookup m_lookup = [this](const std::string& name) { return get(name); };
  std::map<std::string, std::string> m_values;
  std::map<const InstallGroup*, const InstallRule*> m_winners;
  std::vector<std::string> m_evaluating;
  std::vector<std::string> m_notes;
  std::vector<int> m_guards_passed;
};

}  // namespace cumatrix::rules
