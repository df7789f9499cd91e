#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "resolve/project_table.hpp"

namespace cumatrix::resolve {

/// Asks the provider for what the search is likely to need, while the search waits. It guesses greedily
/// and without backtracking: a wrong guess costs a request, and a failure here is no failure.
/// The search learns one level of dependencies from each round trip; guessing ahead fetches them all at once.
class Foresight {
public:
  explicit Foresight(ProjectTable& table) : m_table(table) {}

  /// The requirement will have to be met.
  void expect(const Requirement& requirement);
  /// One of these releases will be taken, with that extra if it is not empty.
  void expect(Project& project, const VersionSet& among, const std::string& extra);
  /// A decided project seldom yields, so only a pin is reason to ask about another of its releases.
  void set_decided(const Project& project, bool decided) { m_decided[&project] = decided; }
  /// After `rejected` of the project's releases, these are left. Asks for a batch of them, the larger
  /// the more were rejected.
  void expect_more_rejections(Project& project, VersionSet among, std::size_t rejected);

  /// Follows each guess as far as the answers go.
  void advance();

private:
  struct Guess {
    Project* project = nullptr;
    const Requirement* requirement = nullptr;  ///< Until the project is listed; it gives `among`.
    VersionSet among;
    std::vector<std::string> extras;
    std::optional<std::size_t> release;
    std::size_t rejected = 0;
    bool spare = false;  ///< One of a batch: most will not be taken, so only their pins are followed.
  };

  bool pursue(Guess& guess);
  bool is_hopeless(Project& project, std::size_t release);
  void follow(const Guess& guess, const std::string& extra);

  ProjectTable& m_table;
  std::deque<Guess> m_open;
  std::map<const Project*, std::size_t> m_likely;  ///< The release that each project will probably get.
  std::map<const Project*, bool> m_decided;
  /// Releases, each with an extra, that have been guessed, and those whose dependencies have been too.
  std::set<std::tuple<const Project*, std::size_t, std::string>> m_expected;
  std::set<std::tuple<const Project*, std::size_t, std::string>> m_followed;
};

}  // namespace cumatrix::resolve
