#include "cumatrix/rules/facts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/install.hpp"

namespace cumatrix::rules {
namespace {

constexpr std::size_t k_max_chain = 64;

const std::string* row_value(const Row& row, const std::string& key) {
  const auto* value = find_value(row.keys, key);
  return value ? value : find_value(row.env, key);
}

}  // namespace

std::string value_when_absent(const std::string& key) {
  return key == row_key::local_ctk   ? "0"
         : key == row_key::gpu_count ? "1"
         : key == row_key::glibc     ? "2.28"
                                     : "";
}

const std::map<std::string, std::string>& derived_facts() {
  static const std::map<std::string, std::string> k_facts = {{"os", ""},
                                                             {"tier", ""},
                                                             {"platform", row_key::arch},
                                                             {"py_nodot", row_key::py_ver},
                                                             {"free_threaded", row_key::py_ver},
                                                             {"cuda_major", row_key::cuda_ver},
                                                             {"cuda_series", row_key::cuda_ver},
                                                             {"cuda_vs_build", row_key::cuda_ver},
                                                             {"sm", row_key::gpu}};
  return k_facts;
}

std::set<std::string> inputs_of(const Rules& rules, std::set<std::string> names) {
  std::vector<std::string> waiting(names.begin(), names.end());
  const auto add = [&](const std::string& name) {
    if (!name.empty() && names.insert(name).second) waiting.push_back(name);
  };
  while (!waiting.empty()) {
    const std::string name = std::move(waiting.back());
    waiting.pop_back();
    if (const auto derived = derived_facts().find(name); derived != derived_facts().end())
      add(derived->second);
    if (const auto read = rules.reads.find(name); read != rules.reads.end()) {
      std::for_each(read->second.begin(), read->second.end(), add);
    }
  }
  return names;
}

/// Marks a var or group as being worked out, for as long as it lives.
class Facts::Evaluation {
public:
  Evaluation(std::vector<std::string>& chain, const std::string& name, const Location& location)
      : m_chain(chain) {
    if (const auto first = std::find(chain.begin(), chain.end(), name); first != chain.end()) {
      throw InputError(
          location,
          fmt::format("{} depends on itself: {} -> {}", name, join({first, chain.end()}, " -> "), name),
          "break the cycle");
    }
    if (chain.size() == k_max_chain) {
      throw InputError(location, fmt::format("vars depend on each other more than {} deep", k_max_chain));
    }
    chain.push_back(name);
  }
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;
  ~Evaluation() { m_chain.pop_back(); }

private:
  std::vector<std::string>& m_chain;
};

Facts::Facts(const Rules& rules, const Versions& versions, MatrixEntry entry, HasWheel has_wheel)
    : m_rules(rules), m_versions(versions), m_entry(std::move(entry)), m_has_wheel(std::move(has_wheel)) {
  apply_defaults();
}

Facts::Facts(const Rules& rules, const Versions& versions, const Cell& cell)
    : m_rules(rules),
      m_versions(versions),
      m_entry(cell.entry),
      m_values(cell.sources.begin(), cell.sources.end()) {
  for (const auto& group : rules.install) m_values.emplace(group.name, "");
}

void Facts::apply_defaults() {
  for (const auto& [key, choice] : m_rules.defaults) {
    const auto* chosen = row_value(m_entry.row, key) ? nullptr : choose(choice);
    std::string value = chosen ? usual_spelling(key, fill(chosen->value)) : "";
    if (value.empty()) continue;
    if (const auto fault = value_fault(key, value)) {
      throw InputError(chosen->value.location, fault->message, fault->remedy);
    }
    m_entry.row.keys.emplace_back(key, std::move(value));
    m_values.clear();
    m_winners.clear();
    m_notes.clear();
  }
}

std::string Facts::get(const std::string& name) {
  if (derived_facts().contains(name)) return derive(name);
  if (const auto* value = row_value(m_entry.row, name)) return *value;
  if (const auto known = m_values.find(name); known != m_values.end()) return known->second;
  if (name.starts_with(Versions::k_prefix)) return m_versions.text(name.substr(Versions::k_prefix.size()));
  if (name.starts_with(Rules::k_resolved)) return '{' + name + '}';
  for (const auto& var : m_rules.vars) {
    if (var.name != name || var.choice.empty()) continue;
    const Evaluation evaluation(m_evaluating, name, var.choice.front().guard.location);
    return m_values[name] = value_of(var.choice);
  }
  if (const auto* group = m_rules.find_group(name); group && winner(*group)) return m_values[name];
  return value_when_absent(name);
}

std::string Facts::derive(const std::string& name) const {
  if (name == "os") return to_string(m_entry.os);
  if (name == "tier") return m_entry.tier;
  const std::string value = m_entry.row.get(derived_facts().at(name));
  if (name == "platform") return Platform{m_entry.os, parse_arch(value).value_or(Arch::other)}.name();
  if (name == "sm") {
    const int sm = m_rules.hardware.capability_of(value);
    return sm == 0 ? "" : std::to_string(sm);
  }
  if (name == "free_threaded") return value.ends_with('t') ? "1" : "0";
  if (name == "py_nodot") {
    const auto python = PythonVersion::parse(value);
    return python ? python->no_dot() : "";
  }
  const auto cuda = CudaVersion::parse(value);
  if (!cuda) return {};
  if (name == "cuda_major") return std::to_string(cuda->major);
  if (name == "cuda_series") return cuda->series();
  const auto build = CudaVersion::parse(m_versions.text(Versions::k_build));
  if (!build) return {};
  return cuda->major != build->major ? "other-major" : cuda->minor != build->minor ? "other-minor" : "same";
}

bool Facts::allows(const Guard& guard) {
  const bool allowed = guard.allows(m_lookup);
  if (allowed && guard.number >= 0) m_guards_passed.push_back(guard.number);
  return allowed;
}

const Alternative* Facts::choose(const Choice& choice) {
  for (const auto& alternative : choice) {
    if (allows(alternative.guard)) return &alternative;
  }
  return nullptr;
}

std::string Facts::value_of(const Choice& choice) {
  const auto* chosen = choose(choice);
  return chosen ? fill(chosen->value) : "";
}

const InstallRule* Facts::winner(const InstallGroup& group) {
  if (const auto known = m_winners.find(&group); known != m_winners.end()) return known->second;
  for (const auto& rule : group.rules) {
    const Evaluation evaluation(m_evaluating, group.name, rule.guard.location);
    if (allows(rule.guard) && is_available(group, rule)) {
      m_values[group.name] = fill(rule.source);
      return m_winners[&group] = &rule;
    }
  }
  return m_winners[&group] = nullptr;
}

bool Facts::is_available(const InstallGroup& group, const InstallRule& rule) {
  if (!rule.if_available || !m_has_wheel) return true;
  const std::string source = fill(rule.source), variant = normalize_variant(fill(rule.variant));
  for (const auto& artifact : rule.artifacts) {
    const std::string text = fill(artifact);
    const std::string package = normalize_name(trim(text.substr(0, text.find('['))));
    if (package.empty() || m_has_wheel(source, {.name = package, .variant = variant}, Target::of(m_entry)))
      continue;
    m_notes.push_back(fmt::format("{}: {} has no {} wheel for this cell, so its rule is passed over",
                                  group.name, source, package));
    return false;
  }
  return true;
}

}  // namespace cumatrix::rules
