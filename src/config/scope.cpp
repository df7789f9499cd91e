#include "config/scope.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/choices.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::config {
namespace {

using rules::Rules;
using rules::Versions;

bool names_a_pin(std::string_view name) {
  return to_lower(name).starts_with(Versions::k_prefix);
}

std::optional<std::string> find_fact(const Project& project, std::string_view typed) {
  if (names_a_pin(typed)) {
    if (!project.versions.find(typed.substr(Versions::k_prefix.size()))) return std::nullopt;
    return to_lower(typed);
  }
  if (to_lower(typed).starts_with("env.")) typed.remove_prefix(4);
  if (project.fact_names.contains(std::string(typed))) return std::string(typed);
  for (const auto& name : project.fact_names) {
    if (rules::same_word(name, typed)) return name;
  }
  return std::nullopt;
}

std::optional<std::string> likely_fact(const Project& project, std::string_view typed) {
  const auto shortened = replace_all(replace_all(to_upper(typed), "VERSION", "VER"), "PYTHON", "PY");
  for (const auto& name : {shortened, shortened + "_VER"}) {
    if (rules::is_known_row_key(name) && project.fact_names.contains(name)) return name;
  }
  std::vector<std::string> names(project.fact_names.begin(), project.fact_names.end());
  for (const auto& pin : project.versions.values)
    names.push_back(std::string(Versions::k_prefix) + pin.first);
  return likely_meant(typed, names);
}

}  // namespace

std::string fact_named(const Project& project, std::string_view typed, const Location& location) {
  if (const auto name = find_fact(project, typed)) return *name;
  const auto meant = likely_fact(project, typed);
  const auto remedy = [&](const char* otherwise) {
    return meant ? fmt::format("did you mean {}?", *meant) : otherwise;
  };
  if (names_a_pin(typed)) {
    throw InputError(location,
                     fmt::format("{} has no value {}", project.versions_document.file,
                                 typed.substr(Versions::k_prefix.size())),
                     remedy("add it there"));
  }
  throw InputError(
      location, fmt::format("'{}' is not a key of any row, a var, an install group or a derived fact", typed),
      remedy("define it under `vars` or `defaults`; for literal braces, double them"));
}

std::string Scope::resolve(const Node& node, const std::string& typed) {
  std::string name = find_fact(m_project, typed).value_or(typed);
  if (m_names_are_complete) {
    m_reader.attempt([&] { fact_named(m_project, typed, m_reader.locate(node)); });
    if (name == "cuda_vs_build" && !m_project.versions.find(Versions::k_build)) {
      m_reader.fault(
          node,
          fmt::format("cuda_vs_build needs {} in {}", Versions::k_build, m_project.versions_document.file),
          "pin the toolkit that builds the wheels there");
    }
  }
  if (!m_defining.empty()) rules().reads[m_defining].insert(name);
  return name;
}

rules::Template Scope::text(const Node& node, std::string_view what, Sees sees) {
  auto result = rules::Template::parse(m_reader.text(node, what), m_reader.locate(node));
  for (auto& piece : result.pieces) {
    if (piece.name.empty()) continue;
    if (to_lower(piece.name).starts_with(Rules::k_resolved)) {
      if (sees != Sees::facts_and_resolved || !piece.part.empty()) {
        m_reader.fault(node, fmt::format("{{{}}} is not known until the cell is resolved", piece.name),
                       "use it whole, in a step's `run`, `dir` or `env`");
      }
      piece.name =
          std::string(Rules::k_resolved) + normalize_name(piece.name.substr(Rules::k_resolved.size()));
      continue;
    }
    if (sees == Sees::versions_and_oldest_python && piece.name == "oldest_python") continue;
    if ((sees == Sees::versions || sees == Sees::versions_and_oldest_python) && !names_a_pin(piece.name)) {
      m_reader.fault(node, fmt::format("{} belongs to no cell, so it cannot use {{{}}}", what, piece.name),
                     "use a value from the versions file, such as {versions.cuda.build.version}");
      continue;
    }
    piece.name = resolve(node, piece.name);
    if (!piece.part.empty()) {
      piece.part = m_reader.word({.kind = Node::Kind::scalar, .line = node.line, .text = piece.part},
                                 "a placeholder's form", rules::Template::parts());
    }
  }
  return result;
}

std::vector<rules::Template> Scope::texts(const Node& node, std::string_view what) {
  std::vector<rules::Template> result;
  for (const Node& item : spread(node)) result.push_back(text(item, what));
  return result;
}

std::vector<Node> Scope::spread(const Node& node) const {
  std::vector<Node> result;
  for (const Node& item : Reader::items(node)) {
    const auto pieces = rules::Template::parse(item.text).pieces;
    const bool is_one_pin =
        pieces.size() == 1 && pieces[0].text.empty() && pieces[0].part.empty() && names_a_pin(pieces[0].name);
    const auto* pin =
        is_one_pin ? m_project.versions.find(pieces[0].name.substr(Versions::k_prefix.size())) : nullptr;
    for (const auto& value : pin && pin->is_list ? pin->items : std::vector{item.text}) {
      result.push_back(item);
      result.back().text = value;
    }
  }
  return result;
}

std::vector<Node> Scope::pinned_values(const Node& node, std::string_view what) {
  std::vector<Node> values;
  for (Node& item : spread(node)) {
    bool complete = true;
    item.text = text(item, what, Sees::versions).render([&](const std::string& name) {
      complete = complete && names_a_pin(name) && find_fact(m_project, name);
      return complete ? m_project.versions.text(name.substr(Versions::k_prefix.size())) : "";
    });
    if (complete) values.push_back(std::move(item));
  }
  return values;
}

std::string Scope::fact(const Node& key) {
  if (!m_names_are_complete || find_fact(m_project, key.text) || likely_fact(m_project, key.text) ||
      names_a_pin(key.text)) {
    return resolve(key, key.text);
  }
  // The last row with this key may just have been removed; the rule then matches nothing.
  if (m_reader.check_name(key, "a fact", "-.")) {
    m_reader.warn(key, fmt::format("no row has the key '{}'", key.text),
                  "remove this, or declare the key under `defaults`");
  }
  return key.text;
}

rules::Selector Scope::selector(const Node& node) {
  rules::Selector result{.location = m_reader.locate(node)};
  for (const auto& [key, value] : m_reader.entries(node, "a selector", true)) {
    if (to_upper(key.text) == "ENV" && value.is_map()) {
      for (auto& condition : selector(value).conditions) result.conditions.push_back(std::move(condition));
      continue;
    }
    const auto faults = m_reader.fault_count();
    rules::Condition condition{.key = fact(key)};
    if (Reader::items(value).empty() && m_reader.fault_count() == faults) {
      m_reader.fault(key, fmt::format("{} has no value to match", key.text),
                     "write '' for none and '*' for any; put a value with commas in [ and ]");
    }
    std::vector<Node> words;
    for (Node& item : spread(value)) {
      item.text = rules::usual_pattern(condition.key, item.text);
      condition.patterns.push_back(text(item, "a selector's value"));
      if (!condition.patterns.back().is_literal()) continue;
      if (const auto fault = rules::pattern_fault(item.text)) m_reader.fault(item, *fault);
      const std::string plain =
          item.text.substr(item.text.starts_with("!=") || item.text.starts_with("==") ? 2 : 0);
      if (plain.empty() || plain.find_first_of("*?<>,") != std::string::npos) continue;
      if (plain != item.text && parse_integer(plain)) continue;  // `==13` compares as a version
      if (const auto fault = rules::value_fault(condition.key, plain)) {
        m_reader.fault(item, fault->message,
                       condition.key == row_key::cuda_ver && parse_integer(plain)
                           ? fmt::format("write '{}.*'", plain)
                           : fault->remedy);
      } else {
        words.push_back({.line = item.line, .text = plain});
      }
    }
    for (auto& word : words) m_words.push_back({condition, std::move(word)});
    result.conditions.push_back(std::move(condition));
  }
  return result;
}

std::vector<rules::Selector> Scope::selectors(const Node& node) {
  std::vector<rules::Selector> result;
  for (const Node& item : Reader::items(node)) {
    if (item.is_null() || (item.is_map() && item.entries().empty()))
      m_reader.fault(item, "this selector is empty", "remove it");
    result.push_back(selector(item));
  }
  return result;
}

rules::Guard Scope::guard(const Node& rule, const Members& members, std::string_view what) {
  for (const char* key : {"when", "unless"}) {
    if (members.has(key) && Reader::items(members[key]).empty()) {
      m_reader.fault(members[key], fmt::format("`{}` is empty", key),
                     "indent its keys under it, or remove it");
    }
  }
  rules::Guard result{.when = selectors(members["when"]),
                      .unless = selectors(members["unless"]),
                      .location = m_reader.locate(rule)};
  if (!result.when.empty() || !result.unless.empty()) {
    result.number = static_cast<int>(rules().guarded.size());
    rules().guarded.emplace_back(result.location, what);
  }
  return result;
}

rules::Choice Scope::choice(const Node& node, std::string_view what, Sees sees) {
  rules::Choice result;
  const bool unquoted_placeholder =
      node.is_map() && node.entries().size() == 1 && node.entries()[0].value.is_null();
  for (const Node& item : Reader::items(node)) {
    if (!result.empty() && result.back().guard.number < 0 && !result.back().value.empty() && !item.is_map()) {
      m_reader.fault(item,
                     fmt::format("{} has a second value with no `when`, which can never be chosen", what),
                     "give one text, or a list of { when: ..., value: ... }");
    }
    if (!item.is_map() || unquoted_placeholder) {
      result.push_back({{.location = m_reader.locate(item)}, text(item, what, sees)});
      continue;
    }
    const auto faults = m_reader.fault_count();
    const auto members = m_reader.members(item, "an alternative", {"value", "when", "unless"});
    if (!members.has("value") && m_reader.fault_count() == faults) {
      m_reader.fault(item, "an alternative has no `value`", "add `value`");
    }
    result.push_back(
        {guard(item, members, fmt::format("this value of {}", what)), text(members["value"], what, sees)});
  }
  return result;
}

}  // namespace cumatrix::config
