#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "cumatrix/checks/cell.hpp"
#include "cumatrix/resolve/solver.hpp"
#include "plan/resolution/cell_provider.hpp"

namespace cumatrix::plan {

using checks::ResolvedStep;

/// The resolver lies below the table of findings, and gives its own kinds the same names.
checks::Kind kind_of(auto resolvers_kind) {
  return checks::find_kind(to_string(resolvers_kind))->kind;
}

/// One cell's steps, each resolved on top of the last one in its environment.
class Resolution : public checks::Resolved {
public:
  /// Keeps each step's solver, for explain, only if asked: they are large.
  Resolution(Shared& shared, const Cell& cell, bool keep_solvers = false);
  Resolution(const Resolution&) = delete;
  Resolution& operator=(const Resolution&) = delete;

  /// Goes as far as the indexes' answers allow. True once it has ended.
  bool advance();

  std::optional<resolve::Conflict> conflict;
  std::vector<resolve::Note> older_versions;
  std::vector<resolve::Solver> solvers;
  CellProvider provider;
  std::map<std::string, Checkout> checkouts;  ///< With their refs and commits, by step id.

private:
  /// The shared environment, set aside during a fresh step.
  struct Aside {
    resolve::Request request;
    CellProvider::Bindings bindings;
    std::map<std::string, Package> installed;
    checks::Needs needs;
  };

  /// Turns to the environment of the next step.
  void enter(const Step& step);
  /// True if the step is to be solved again, without that package.
  bool take(const resolve::Failure& failure);
  void take(const resolve::Solution& solution);
  void take(const resolve::Conflict& found);
  /// Reads the step's checkout, once its `ref` can be filled in. True if the step is to be solved again, with
  /// the groups from there.
  bool take_checkout(const resolve::Solution& solution);
  /// Holds the files to the hashes that the cell's files of requirements give.
  void check_hashes(const resolve::Solution& solution);
  void take(const resolve::Note& note);

  /// Has the solver try each artifact's newest build first, even if that is a pre-release.
  void prefer_newest_builds();
  void check_build(const Package& package, const resolve::Resolved& resolved);
  /// For a gate's own cell. `ready` if what --require names is not the newest, and the request now demands
  /// that; `absent` if there is nothing to demand.
  State hold_to_newest(const resolve::Solution& solution);
  /// The demand cannot be met.
  void fall_behind(const resolve::Conflict& why);

  Shared& m_shared;
  Cell m_cell;
  bool m_keep_solvers;
  resolve::Request m_request;
  std::optional<resolve::Solver> m_solver;
  std::optional<Finding> m_doubt;  ///< The first failure.
  std::optional<resolve::Solver>
      m_fallback;                 ///< Has the solution that hold_to_newest() was not content with.
  std::vector<Finding> m_behind;  ///< What is wrong with that one.
  std::map<std::string, Package> m_installed;
  checks::Needs m_needs;
  std::optional<Aside> m_aside;
};

/// Resolves many cells over one client. Cells that ask for the same share one resolution.
class Resolutions {
public:
  explicit Resolutions(Shared given) : shared(std::move(given)) {}

  /// One for each cell, in order.
  std::vector<std::shared_ptr<Resolution>> resolve(const std::vector<Cell>& cells);
  /// If any of them rests on cached pages, or any solution on a single 404, has those asked for again,
  /// forgets all, and returns true.
  bool revalidate(const std::vector<std::shared_ptr<Resolution>>& resolutions);
  void finish(std::vector<Resolution*> running);
  void clear() { m_known.clear(); }

  Shared shared;

private:
  std::map<std::string, std::shared_ptr<Resolution>> m_known;
};

}  // namespace cumatrix::plan
