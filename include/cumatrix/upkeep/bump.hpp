#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cumatrix/matrix/select.hpp"
#include "cumatrix/plan/planner.hpp"
#include "cumatrix/upkeep/edits.hpp"

namespace cumatrix::upkeep {

struct BumpRequest {
  std::string axis;  ///< "cuda", "torch" or "python".
  std::string version;
  std::string from;   ///< The version to move, or to take a new Python's rows from; empty for the likely one.
  bool drop = false;  ///< Remove this Python.
  bool move = false;  ///< Move the rows of the Python `from`, and do not copy them.
  matrix::Selection selection;  ///< Of the cells as they are now.
  bool skip_blocked = false;    ///< Pass over the rows that would be blocked.
};

/// A planned result: the cells that the bump adds or changes, with the fixes found for each.
struct Trial {
  Plan plan;
  std::vector<std::vector<plan::Fix>> fixes;
};
using TryCells =
    std::function<Trial(const config::Project& project, const std::function<bool(const Cell&)>& wanted)>;

struct Bump {
  std::map<std::string, FileEdits> files;  ///< By name; only those that change.
  std::vector<std::string> notes;          ///< What was done, in words.
  std::vector<Diagnostic> new_findings;    ///< What lint finds afterwards and did not before, as warnings.
  Plan plan;                               ///< Of the last trial; it has no cells if there was none.
};

/// Works out the edits, and writes nothing. With `try_cells` it plans the result, and moves the torch
/// variant and toolkit of rows that a new torch would block. Throws InputError if the files cannot be
/// edited so that only the intended values change.
Bump bump(const config::Project& project, const BumpRequest& request, const TryCells& try_cells = {});

}  // namespace cumatrix::upkeep
