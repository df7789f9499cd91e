#include "cumatrix/rules/make_cell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/choices.hpp"
#include "cumatrix/rules/install.hpp"
#include "cumatrix/rules/min_tests.hpp"
#include "rules/script.hpp"
#include "rules/toolkit.hpp"

namespace cumatrix::rules {
namespace {

std::string id_word(std::string_view text) {
  constexpr std::size_t k_longest = 32;
  std::string word = to_lower(text.substr(0, k_longest));
  for (char& c : word) {
    if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') && c != '.' && c != '-') c = '_';
  }
  return word;
}

/// A name for which no alternative applies is left out: an empty variable is not an unset one.
KeyValues values_for(Facts& facts, const std::vector<NamedChoice>& choices) {
  KeyValues values;
  for (const auto& [name, choice] : choices) {
    if (const auto* chosen = facts.choose(choice)) values.emplace_back(name, facts.fill(chosen->value));
  }
  return values;
}

std::vector<Exemption> exemptions_for(Facts& facts, const std::vector<ExemptionRule>& rules) {
  std::vector<Exemption> exemptions;
  for (const auto& rule : rules) {
    if (facts.allows(rule.guard)) exemptions.push_back(rule.exemption);
  }
  return exemptions;
}

void add_install(Facts& facts, const Rules& rules, const InstallGroup& group, Step& step) {
  if (const auto* rule = facts.winner(group))
    step.installs.push_back(install_for(facts, rules, group, *rule));
}

Step step_for(Facts& facts, const Rules& rules, const StepRule& rule) {
  Step step{.id = rule.id,
            .origin = rule.guard.location,
            .suite = rule.suite,
            .dir = facts.value_of(rule.dir),
            .env = values_for(facts, rule.env),
            .time_limit = rule.time_limit,
            .unplanned = rule.unplanned};
  step.fresh = rule.fresh;
  if (rule.checkout) step.checkout = checkout_for(facts, *rule.checkout);
  const auto* command = facts.choose(rule.run);
  if (command) step.run = fill_script(facts, rules, command->value);
  if (!trim(step.run).empty()) step.sanitizer = sanitizer_for(facts, rules, rule);
  // An alternative that is plainly '' says that no command is meant.
  step.lost_command =
      !rule.run.empty() && trim(step.run).empty() && !(command && command->value.is_literal());
  for (const auto& name : rule.install) add_install(facts, rules, *rules.find_group(name), step);
  for (const auto& glob : rule.junit) step.junit.push_back(facts.fill(glob));
  if (const auto* least = facts.choose(rule.min_tests))
    step.min_tests = parse_min_tests(facts.fill(least->value), least->value.location);
  step.required_env = rule.required_env;
  return step;
}

std::vector<Step> steps_for(Facts& facts, const Rules& rules) {
  std::vector<Step> steps;
  if (rules.steps.empty()) {
    steps.push_back({.id = Rules::k_default_step, .suite = true});
    for (const auto& group : rules.install) add_install(facts, rules, group, steps.back());
  }
  for (const auto& rule : rules.steps) {
    if (facts.allows(rule.guard)) steps.push_back(step_for(facts, rules, rule));
  }
  return steps;
}

template <typename Parse, typename Value>
Value setting_for(Facts& facts, const Choice& choice, const Parse& parse, const Value& otherwise) {
  const auto* chosen = facts.choose(choice);
  const std::string text = chosen ? facts.fill(chosen->value) : "";
  return text.empty() ? otherwise : parse(text, chosen->value.location);
}

/// With neither CUDA nor a GPU, the suite has nothing to test.
void fit_to_no_cuda(Cell& cell) {
  if (cell.declared.local_toolkit) {
    throw InputError(cell.entry.origin, "this row has LOCAL_CTK 1, but its CUDA_VER is none",
                     "name the toolkit's version, or remove LOCAL_CTK");
  }
  if (!cell.declared.gpu.empty()) return;
  for (auto& step : cell.steps) {
    step.suite = false;
    step.sanitizer.reset();
  }
}

Cell cell_for(Facts& facts, const Rules& rules) {
  const MatrixEntry& entry = facts.entry();
  Cell cell{.id = cell_id(entry),
            .entry = entry,
            .target = Target::of(entry),
            .declared = Declared::of(entry, rules.hardware),
            .name = facts.value_of(rules.name),
            .runner = facts.value_of(rules.runner),
            .env = values_for(facts, rules.env),
            .fields = values_for(facts, rules.fields),
            .steps = steps_for(facts, rules),
            .strategy = setting_for(facts, rules.resolution, parse_strategy, Strategy::newest),
            .prereleases = setting_for(facts, rules.prereleases, parse_flag, false),
            .waivers = exemptions_for(facts, rules.waivers),
            .allowed_failures = exemptions_for(facts, rules.allowed_failures),
            .expected_failures = exemptions_for(facts, rules.expected_failures)};
  if (entry.row.get(row_key::cuda_ver) == k_no_cuda) fit_to_no_cuda(cell);
  cell.tma_builder = setting_for(facts, rules.tma_builder, parse_tma_builder, std::string());
  if (cell.name.empty())
    cell.name = cell.summary() + (cell.declared.gpu.empty() ? "" : ", " + cell.declared.gpu);
  for (const auto& [name, value] : entry.row.env) set_value(cell.env, name, value);
  for (const auto& group : rules.install) {
    if (facts.winner(group)) cell.sources.emplace_back(group.name, facts.get(group.name));
  }
  if (const auto index = rules.indexes.find(IndexRef::k_default); index != rules.indexes.end()) {
    cell.default_index = index_for(facts, index->first, index->second);
  }
  for (const auto& rule : rules.constraints) {
    if (!facts.allows(rule.guard)) continue;
    for (const auto& unfilled : rule.require) {
      const std::string text = facts.fill(unfilled);
      if (!text.empty())
        cell.constraints.push_back(
            {checked_requirement(text, unfilled.location), unfilled.location, rule.reason, rule.until});
    }
  }
  cell.inherit_env = rules.inherit_env;
  for (const auto& rule : rules.constraint_files) {
    if (facts.allows(rule.guard)) cell.constraint_files.push_back(constraint_file_for(facts, rule));
  }
  cell.toolkit = toolkit_for(facts, rules);
  cell.notes = facts.notes();
  return cell;
}

}  // namespace

std::string cell_id(const MatrixEntry& entry) {
  std::vector<std::string> parts;
  bool all_known = entry.row.env.empty();
  for (const auto& [key, value] : entry.row.keys) {
    parts.push_back(to_upper(key) + '=' + value);
    all_known = all_known && is_known_row_key(key);
  }
  for (const auto& [key, value] : entry.row.env) parts.push_back("ENV." + key + '=' + value);
  std::sort(parts.begin(), parts.end());
  parts.insert(parts.begin(), {to_string(entry.os), entry.tier});

  std::string id = fmt::format("{}-{}-{}-py{}", id_word(entry.tier), to_string(entry.os),
                               entry.row.get(row_key::arch), id_word(entry.row.get(row_key::py_ver)));
  if (id.front() == '-' || id.front() == '.') id.front() = '_';
  if (const auto cuda = entry.row.get(row_key::cuda_ver); !cuda.empty()) id += "-cuda" + id_word(cuda);
  if (const auto gpu = entry.row.get(row_key::gpu); !gpu.empty()) id += '-' + id_word(gpu);
  // With keys of their own, 100,000 rows may share all the words, and two of them 8 digits too.
  return id + '-' + sha256(join(parts, std::string_view("\0", 1))).substr(0, all_known ? 8 : 12);
}

Cell make_cell(const Rules& rules, const Versions& versions, const MatrixEntry& entry,
               const HasWheel& has_wheel) {
  Facts facts(rules, versions, entry, has_wheel);
  return cell_for(facts, rules);
}

std::vector<Diagnostic> unmatched_rules(const Rules& rules, const Versions& versions,
                                        const std::vector<MatrixEntry>& entries) {
  std::vector<bool> matched(rules.guarded.size());
  for (const auto& entry : entries) {
    for (const bool available : {true, false}) {
      bool asked = false;
      Facts facts(rules, versions, entry, [&](const auto&, const auto&, const auto&) {
        asked = true;
        return available;
      });
      for (const auto& var : rules.vars) facts.get(var.name);
      for (const auto& only : rules.changes.only) facts.allows(only.guard);
      try {
        cell_for(facts, rules);
      } catch (const InputError&) {
        if (available) throw;
      }
      for (const int number : facts.guards_passed()) matched[number] = true;
      if (!asked) break;
    }
  }
  std::vector<Diagnostic> warnings;
  for (std::size_t number = 0; number < matched.size(); ++number) {
    if (matched[number]) continue;
    const auto& [location, what] = rules.guarded[number];
    warnings.push_back(
        {location, what + " applies to no cell", "remove it, or correct its selector", Severity::warning});
  }
  std::stable_sort(warnings.begin(), warnings.end(),
                   [](const auto& a, const auto& b) { return a.location < b.location; });
  return warnings;
}

}  // namespace cumatrix::rules
