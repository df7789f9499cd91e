#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/index/index.hpp"
#include "cumatrix/matrix/select.hpp"
#include "cumatrix/model/explanation.hpp"
#include "cumatrix/model/index_addresses.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/plan/wheel_sources.hpp"

namespace cumatrix::plan {

/// Whose binaries are read. Both `own` and `all` also read what those link, and every wheel's directory.
enum class Inspect { none, own, all };

struct Options {
  matrix::Selection selection;
  std::string changed_since;        ///< A git ref; empty to keep all cells and steps.
  std::vector<std::string> wheels;  ///< [SOURCE=]DIR.
  /// These four are added to every cell.
  std::vector<std::string> requirements;
  std::vector<std::string> constraints;
  bool prereleases = false;
  std::optional<Strategy> strategy;
  std::optional<Timestamp> exclude_newer;
  std::optional<Plan> pin_from;  ///< Each cell keeps the versions that it has there, where it can.
  IndexAddresses addresses;
  Inspect inspect = Inspect::own;
  /// For a gate: the wheels of main are about to go out. They count as published, and an artifact that
  /// is not among them, nor in a folder of its own source, comes from the index.
  bool releasing = false;
  /// Called by list() with the files' warnings.
  std::function<void(const std::vector<Diagnostic>&)> on_warnings;
  /// Called now and then with the resolutions done and in all.
  std::function<void(std::size_t, std::size_t, const index::Progress&)> on_progress;
  /// Called now and then while libraries are fetched, and then with nothing pending.
  index::Index::OnProgress on_reading;
};

/// A change that was tried, and under which a blocked cell resolves and passes every check.
struct Fix {
  KeyValues row_changes;  ///< Empty if it changes a requirement.
  std::string text;       ///< "use PY_VER 3.14".
  bool links = false;     ///< It mends a fault in linking.
};

class Resolutions;
class WheelShelf;

/// The way from the three files to a plan. `project` and `index` must outlive it.
class Planner {
public:
  Planner(const config::Project& project, index::Index& index, Options options);
  ~Planner();

  /// All of it: list(), resolve() and offer_fixes().
  Plan plan();

  /// The selected cells, prepared, with no verdicts. Asks no index.
  Plan list() const;
  /// Adds the matrix's other cells that are `wanted` to the end of the list.
  void widen(Plan& listed, const std::function<bool(const Cell&)>& wanted) const;
  /// The rules applied to the row, prepared.
  Cell make_cell(const MatrixEntry& entry) const;
  /// Adds what the options ask for. Cells go through this once, before any of the calls below.
  void prepare(Cell& cell) const;

  /// Makes a plan of a list: resolves the cells together, checks them, and applies their waivers.
  void resolve(Plan& listed);
  /// For each blocked cell at most one fix of each kind, the smallest change first; none for the others.
  std::vector<std::vector<Fix>> find_fixes(const std::vector<Cell>& planned);
  /// Writes what find_fixes() finds into the cells' problems.
  void offer_fixes(Plan& plan);
  /// From the row to the rules to each file taken or refused, for `package` alone if one is named.
  Explanation explain(const Cell& planned, const std::string& package);

  /// Forgets all that the indexes have said.
  void expire();

  const config::Project& project() const { return m_project; }
  const Options& options() const { return m_options; }
  index::Index& index() const { return m_index; }
  /// Null unless Options::releasing is set and main has a folder.
  const index::WheelFolder* release() const;

private:
  rules::HasWheel has_wheel() const;

  const config::Project& m_project;
  index::Index& m_index;
  Options m_options;
  WheelSources m_wheels;
  std::unique_ptr<Resolutions> m_resolutions;
  std::unique_ptr<WheelShelf> m_shelf;
};

}  // namespace cumatrix::plan
