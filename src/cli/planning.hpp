#pragma once

#include "cli/options.hpp"
#include "cumatrix/plan/planner.hpp"

namespace cumatrix::cli {

struct PlanOptions {
  FileOptions files;
  SelectionOptions cells;
  InstallOptions install;
  IndexOptions index;

  /// Adds all four.
  void add_to(Subcommand& command);
};

/// The files, the wheel folders, the index client and a planner, set up from the options.
class Planning {
public:
  /// For a gate the matrix may be absent, every page is revalidated, and the wheels of main are a release.
  enum class Purpose { plan, gate };

  explicit Planning(const PlanOptions& options, Purpose purpose = Purpose::plan);
  /// For files that are not on disk as they will be.
  Planning(const PlanOptions& options, config::Project loaded, Purpose purpose = Purpose::plan);

  /// The selected cells, with no verdicts. Shows the files' warnings.
  Plan list();
  /// Adds the matrix's other cells that are `wanted` to the end of the list.
  void widen(Plan& listed, const std::function<bool(const Cell&)>& wanted);
  /// Tries fixes and saves the recording.
  void finish(Plan& plan);
  /// list(), the planner's verdicts, and finish().
  Plan plan();

  const config::Project project;
  const plan::WheelSources wheels;
  const index::WheelFolder* const release;  ///< Null unless this is a gate with wheels.
  index::Client client;
  plan::Planner planner;

private:
  SelectionOptions m_cells;
};

}  // namespace cumatrix::cli
