#pragma once

#include <set>
#include <string>

#include "config/near_misses.hpp"
#include "config/reader.hpp"
#include "cumatrix/config/project.hpp"

namespace cumatrix::config {

/// Reads templates, selectors and choices, holding their names against the project's facts.
class Scope {
public:
  enum class Sees { facts, facts_and_resolved, versions, versions_and_oldest_python };

  /// Unless `names_are_complete`, as when another file could not be read, unknown names pass.
  Scope(Reader& reader, Project& project, bool names_are_complete)
      : m_reader(reader), m_project(project), m_names_are_complete(names_are_complete) {}

  Reader& reader() const { return m_reader; }
  rules::Rules& rules() const { return m_project.rules; }

  /// From here on, what is read goes into Rules::reads under this name; empty for none.
  void define(std::string name) { m_defining = std::move(name); }

  rules::Template text(const Node& node, std::string_view what, Sees sees = Sees::facts);
  std::vector<rules::Template> texts(const Node& node, std::string_view what);
  /// Text or a list of it, where a placeholder for a list in versions.yml gives each of its items.
  std::vector<Node> pinned_values(const Node& node, std::string_view what);
  /// The fact that the key names.
  std::string fact(const Node& key);
  rules::Selector selector(const Node& node);
  std::vector<rules::Selector> selectors(const Node& node);
  /// From the `when` and `unless` of `rule`. `what` is as in "this waiver".
  rules::Guard guard(const Node& rule, const Members& members, std::string_view what);
  rules::Choice choice(const Node& node, std::string_view what, Sees sees = Sees::facts);

  /// Call last, when the facts' values are known.
  void check_near_misses() const { config::check_near_misses(m_reader, m_project, m_words); }

private:
  std::string resolve(const Node& node, const std::string& typed);
  std::vector<Node> spread(const Node& node) const;

  Reader& m_reader;
  Project& m_project;
  bool m_names_are_complete;
  std::string m_defining;
  std::vector<SelectorWord> m_words;
};

}  // namespace cumatrix::config
