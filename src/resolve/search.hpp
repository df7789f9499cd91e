#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cumatrix/resolve/outcome.hpp"
#include "resolve/foresight.hpp"
#include "resolve/priorities.hpp"
#include "resolve/project_table.hpp"
#include "resolve/pubgrub.hpp"

namespace cumatrix::resolve {

/// Something known about `project` that the search relies on.
struct Fact {
  enum class Kind { root, constraint, dependency, refused };

  Kind kind = Kind::root;
  Project* project = nullptr;
  VersionSet versions;  ///< Those that meet the requirement, or those that are refused.
  const Requirement* requirement = nullptr;
  const Root* root = nullptr;  ///< Of a root or constraint.
  Project* parent = nullptr;   ///< Of a dependency: it is that release's, under that extra if there is one.
  std::size_t parent_release = 0;
  std::string extra;
};

/// The release taken of each project.
using Selection = std::map<const Project*, std::size_t>;
/// Facts that cannot all hold, in the order in which the search met them.
using Refutation = std::vector<const Fact*>;

/// Turns requirements into PubGrub's rules as it meets them, and makes its decisions.
class Search {
public:
  using Result = std::variant<Waiting, Selection, Refutation, Failure>;

  explicit Search(ProjectTable& table) : m_table(table), m_foresight(table) {}

  /// Call it again only after Waiting.
  Result advance();
  const std::deque<Fact>& facts() const { return m_facts; }

private:
  /// A variable of PubGrub. An extra is one with a single release, "wanted": its dependencies follow
  /// from that and from its project's release together.
  struct Node {
    Project* project = nullptr;
    std::string extra;
    Pubgrub::Variable base = 0;  ///< That of the project itself.
  };
  /// Nothing when the search can go on.
  using Stop = std::optional<Result>;

  Stop start();
  Stop step();
  Stop try_release(Pubgrub::Variable variable, std::size_t release);
  Stop list_all(const std::vector<const Requirement*>& requirements);
  Stop refuse(Pubgrub::Variable variable, const VersionSet& releases);
  Stop propagate();
  std::optional<Pubgrub::Variable> next_variable() const;
  Pubgrub::Variable variable_of(Project& project, const std::string& extra);
  std::vector<Pubgrub::Rule> require(Fact fact, const std::vector<Pubgrub::Term>& when);
  void count_conflict(Pubgrub::Variable rejected, Pubgrub::Rule rule);
  void look_ahead();

  ProjectTable& m_table;
  Foresight m_foresight;
  Priorities m_priorities;
  Pubgrub m_pubgrub;
  std::deque<Node> m_nodes;  ///< By variable.
  std::map<std::pair<const Project*, std::string>, Pubgrub::Variable> m_variables;
  std::deque<Fact> m_facts;
  std::vector<const Project*> m_demoted;
  bool m_started = false;
  std::size_t m_steps = 0;
  std::optional<std::size_t> m_looked_ahead_at;
};

}  // namespace cumatrix::resolve
