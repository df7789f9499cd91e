#include <fmt/format.h>

#include <algorithm>

#include "config/rules_toolkit.hpp"
#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/choices.hpp"
#include "cumatrix/rules/facts.hpp"
#include "cumatrix/rules/install.hpp"

namespace cumatrix::config {
namespace {

const std::vector<std::string> k_rules_keys = {
    "indexes",       "defaults",    "vars",     "runner",        "name",           "env",
    "fields",        "install",     "steps",    "constraints",   "resolution",     "prereleases",
    "tma_builder",   "waive",       "accept",   "allow_failure", "expect_failure", "hardware",
    "package_facts", "release",     "coverage", "pins",          "packages",       "changes",
    "known_env",     "inherit_env", "costs",    "toolkit",       "anchors"};

/// The row key that a default is for, as the matrix spells it.
std::string default_key(const Project& project, const std::string& typed) {
  for (const auto& name : project.fact_names) {
    if (rules::same_word(name, typed) && !rules::derived_facts().contains(name)) return name;
  }
  return typed;
}

void declare_defaults(Reader& reader, Project& project, const Node& defaults) {
  for (const auto& [key, value] : reader.entries(defaults, "`defaults`")) {
    const std::string name = default_key(project, key.text);
    const auto meant = likely_meant(name, rules::known_row_keys());
    if (name == row_key::arch || name == row_key::py_ver || name == row_key::cuda_ver ||
        to_upper(name) == "ENV" || rules::derived_facts().contains(name)) {
      reader.fault(key, fmt::format("{} cannot have a default", name), "remove it");
    } else if (meant && !project.fact_names.contains(name)) {
      reader.fault(key, fmt::format("'{}' looks like a misspelt key", name),
                   fmt::format("did you mean {}?", *meant));
    } else if (reader.check_name(key, "a row's key", "-")) {
      project.fact_names.insert(name);
    }
  }
}

void declare_names(Reader& reader, Project& project, const Node& map, std::string_view section,
                   std::string_view what) {
  for (const auto& entry : reader.entries(map, section, true)) {
    if (reader.check_name(entry.key, what, "-") && !project.fact_names.insert(entry.key.text).second) {
      reader.fault(entry.key,
                   fmt::format("{} is already a row's key, a derived fact or a var", entry.key.text),
                   "rename it; a value for rows that lack a key goes under `defaults`");
    }
  }
}

void read_facts(Scope& scope, Project& project, const Members& file) {
  for (const auto& [key, value] : file["defaults"].entries()) {
    const std::string name = default_key(project, key.text);
    scope.define(name);
    scope.rules().defaults.push_back({name, scope.choice(value, name)});
    for (const auto& alternative : scope.rules().defaults.back().choice) {
      const auto text = rules::usual_spelling(name, alternative.value.to_string());
      if (const auto fault = rules::value_fault(name, text);
          fault && !text.empty() && alternative.value.is_literal()) {
        scope.reader().fault({.line = alternative.value.location.line}, fault->message, fault->remedy);
      }
    }
  }
  for (const auto& [key, value] : file["vars"].entries()) {
    scope.define(key.text);
    scope.rules().vars.push_back({key.text, scope.choice(value, key.text)});
  }
  scope.define({});
}

void read_indexes(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  for (const auto& [key, value] : reader.entries(node, "`indexes`")) {
    reader.check_name(key, "an index", "-.");
    const auto members =
        value.is_scalar() ? Members() : reader.members(value, "an index", {"url", "missing"}, 1);
    const Node& url = value.is_scalar() ? value : members["url"];
    rules::IndexRule index{.url = scope.text(url, "`url`")};
    // The address is not quoted, since it may hold a password.
    if (url.is_scalar() && !url.text.starts_with('{') && url.text.find("://") == std::string::npos) {
      reader.fault(url, fmt::format("the address of the index {} has no scheme", key.text),
                   "start it with https://");
    }
    if (members.has("missing")) index.missing.clear();
    for (const Node& status : Reader::items(members["missing"])) {
      index.missing.push_back(static_cast<int>(reader.integer(status, "a status in `missing`", 400, 499)));
    }
    scope.rules().indexes[to_lower(key.text) == IndexRef::k_default ? IndexRef::k_default : key.text] =
        std::move(index);
  }
}

void read_fields(Scope& scope, const Project& project, const Node& node) {
  for (const auto& [key, value] : scope.reader().entries(node, "`fields`")) {
    scope.reader().check_name(key, "a field", "-");
    const std::string lower = to_lower(key.text);
    const bool is_row_key =
        project.fact_names.contains(to_upper(key.text)) && !project.rules.find_group(to_upper(key.text));
    if (lower == "id" || lower == "name" || lower == "runner" || lower == "env" || is_row_key) {
      scope.reader().fault(key, fmt::format("every job already has `{}`", key.text),
                           "give this field another name");
    }
    scope.rules().fields.push_back({key.text, scope.choice(value, key.text)});
  }
}

void read_constraint_file(Scope& scope, const Node& item) {
  const auto members = item.is_map() ? scope.reader().members(item, "a file of constraints",
                                                              {"file", "without", "when", "unless"}, 1)
                                     : Members();
  scope.rules().constraint_files.push_back({scope.guard(item, members, "this file of constraints"),
                                            scope.text(item.is_map() ? members["file"] : item, "`file`"),
                                            scope.texts(members["without"], "`without`")});
}

void read_constraints(Scope& scope, const Node& node) {
  for (const Node& item : Reader::items(node)) {
    if (item.is_map() ? item.find("file") != nullptr : rules::names_a_file(item.text)) {
      read_constraint_file(scope, item);
      continue;
    }
    const auto members = item.is_map()
                             ? scope.reader().members(item, "a constraint",
                                                      {"require", "reason", "until", "when", "unless"}, 1)
                             : Members();
    rules::ConstraintRule rule{scope.guard(item, members, "this constraint"),
                               scope.texts(item.is_map() ? members["require"] : item, "a constraint")};
    for (const auto& text : rule.require) {
      if (text.is_literal() && !text.empty()) {
        scope.reader().attempt([&] { rules::checked_requirement(text.to_string(), text.location); });
      }
    }
    rule.reason = trim(scope.reader().text(members["reason"], "`reason`"));
    rule.until = read_until(scope.reader(), members["until"]);
    scope.rules().constraints.push_back(std::move(rule));
  }
}

template <typename Parse>
rules::Choice read_setting(Scope& scope, const Node& node, std::string_view what, const Parse& parse) {
  auto choice = scope.choice(node, what);
  for (const auto& alternative : choice) {
    const auto& text = alternative.value;
    if (text.is_literal() && !text.empty())
      scope.reader().attempt([&] { parse(text.to_string(), text.location); });
  }
  return choice;
}

}  // namespace

std::vector<rules::NamedChoice> read_variables(Scope& scope, const Node& node, Scope::Sees sees) {
  std::vector<rules::NamedChoice> variables;
  for (const auto& [key, value] : scope.reader().entries(node, "`env`", true)) {
    if (scope.reader().check_name(key, "a variable") && value.is_null()) {
      scope.reader().fault(key, fmt::format("{} has no value", key.text), "write '' to set it to nothing");
    }
    variables.push_back({key.text, scope.choice(value, key.text, sees)});
  }
  return variables;
}

void read_rules(Scope& scope, Project& project) {
  Reader& reader = scope.reader();
  rules::Rules& rules = project.rules;
  const auto file = reader.members(reader.root(), "the rules file", k_rules_keys);
  declare_defaults(reader, project, file["defaults"]);
  rules.known_env = reader.texts(file["known_env"], "a name in `known_env`");
  declare_names(reader, project, file["vars"], "`vars`", "a var");
  declare_names(reader, project, file["install"], "`install`", "an install group");
  for (const auto& name : rules.known_env) {
    if (name.find_first_of("*?") == std::string::npos) project.fact_names.insert(name);
  }

  read_facts(scope, project, file);
  read_indexes(scope, file["indexes"]);
  rules.runner = scope.choice(file["runner"], "`runner`");
  rules.name = scope.choice(file["name"], "`name`");
  rules.env = read_variables(scope, file["env"], Scope::Sees::facts);
  for (const Node& name : Reader::items(file["inherit_env"])) {
    if (reader.check_name(name, "a variable", "*")) rules.inherit_env.push_back(name.text);
  }
  read_upkeep_rules(scope, file);
  read_installs_and_steps(scope, file);
  read_fields(scope, project, file["fields"]);
  read_constraints(scope, file["constraints"]);
  read_toolkits(scope, file["toolkit"]);
  rules.resolution = read_setting(scope, file["resolution"], "`resolution`", rules::parse_strategy);
  rules.tma_builder = read_setting(scope, file["tma_builder"], "`tma_builder`", rules::parse_tma_builder);
  rules.prereleases = read_setting(scope, file["prereleases"], "`prereleases`", rules::parse_flag);
  read_exemptions(scope, file);
  read_hardware(reader, file["hardware"], rules.hardware);
  read_package_facts(reader, file["package_facts"], rules.package_facts);
  scope.check_near_misses();
}

}  // namespace cumatrix::config
