#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/index/client.hpp"
#include "cumatrix/model/explanation.hpp"
#include "cumatrix/model/index_addresses.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/plan/wheel_sources.hpp"

namespace cumatrix::plan {

/// What the command line adds to every cell.
struct Additions {
  std::vector<std::string> requirements;
  std::vector<std::string> constraints;
  bool prereleases = false;
  std::optional<Strategy> strategy;

  /// Throws InputError for a malformed requirement.
  void apply_to(Cell& cell) const;
};

struct Options {
  Additions additions;
  IndexAddresses addresses;
  std::optional<Timestamp> exclude_newer;
  /// For a gate: the wheels about to go out. They count as published, and an artifact that is not
  /// among them, nor in a folder of its own source, comes from the index.
  const index::WheelFolder* release = nullptr;
  /// Called now and then with the resolutions done and in all.
  std::function<void(std::size_t, std::size_t, const index::Progress&)> on_progress;
};

/// A change that was tried, and under which a blocked cell resolves and passes every check.
struct Fix {
  KeyValues row_changes;  ///< Empty if it changes a requirement.
  std::string text;       ///< "use PY_VER 3.14".
};

class Resolutions;

/// Gives cells their verdicts. The arguments of the constructor must outlive it.
class Planner {
public:
  Planner(const config::Project& project, const WheelSources& wheels, index::Client& client, Options options);
  ~Planner();

  /// For matrix::make_cells().
  rules::HasWheel has_wheel() const;
  /// Adds what the options ask for. Cells go through this once, before any of the calls below.
  void prepare(Cell& cell) const;
  /// The rules applied to the row, prepared.
  Cell make_cell(const MatrixEntry& entry) const;

  /// Makes a plan of a list: resolves the cells together, checks them, and applies their waivers.
  void plan(Plan& listed);
  /// For each blocked cell at most one fix of each kind, the smallest change first; none for the others.
  std::vector<std::vector<Fix>> find_fixes(const std::vector<Cell>& planned);
  /// Writes what find_fixes() finds into the cells' problems.
  void offer_fixes(Plan& plan);
  /// From the row to the rules to each file taken or refused, for `package` alone if one is named.
  Explanation explain(const Cell& planned, const std::string& package);

  /// Forgets all that the indexes have said.
  void expire();

private:
  const config::Project& m_project;
  const WheelSources& m_wheels;
  index::Client& m_client;
  Options m_options;
  std::unique_ptr<Resolutions> m_resolutions;
};

}  // namespace cumatrix::plan
