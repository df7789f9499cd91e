#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/model/cell.hpp"
#include "cumatrix/model/revision.hpp"

namespace cumatrix {

/// A cell, or one of its steps, that no changed path can affect.
struct LeftOut {
  std::string id;
  std::string step;  ///< Empty for the whole cell.
  std::string reason;

  bool operator==(const LeftOut&) const = default;
};

/// What `list`, `plan` and `gate` give.
struct Plan {
  std::string command = "list";  ///< "list", "plan" or "gate".
  std::string date;              ///< The "today" of its verdicts; empty in a list.
  bool replayed = false;         ///< The indexes' answers came from a recording of that date.
  std::string selection;         ///< The options that chose its cells, as typed; empty for all.
  bool partial = false;          ///< It lacks some of its tiers' cells or steps.
  /// Of a partial plan: how many cells each of its tiers has in all, so that several plans can add up.
  std::map<std::string, int> tier_sizes;
  std::vector<Cell> cells;
  std::vector<LeftOut> left_out;
  std::vector<Finding> problems;  ///< Of a release as a whole. Each is a definite no.
  std::vector<Finding> unknowns;  ///< What could not be found out about a release.
  std::vector<Finding> warnings;  ///< Of the files or the release as a whole.
  /// A release's packages, in rounds: each round must be on the index before the next goes up.
  std::vector<std::vector<std::string>> upload_order;
  Revision revision;

  bool operator==(const Plan&) const = default;
};

/// Holds no credentials. One line a cell, so that plans compare well as text.
std::string plan_to_json(const Plan& plan);
/// Throws InputError, naming `file`, for anything but a whole plan or list of a known schema.
Plan plan_from_json(std::string_view text, const std::string& file);
Plan load_plan(const Path& path);

/// Covers the row, environment, steps, files and exemptions; not line numbers, addresses or wording.
std::string digest_of(const Cell& cell);

/// The cell whose id is `part`, or else the only one whose id contains it. Throws InputError.
const Cell& find_cell(const std::vector<Cell>& cells, std::string_view part);

struct Strictness {
  bool final = false;       ///< A pending cell counts as unknown.
  bool keep_going = false;  ///< Blocked cells are left for `report` to fail.
};
ExitCode exit_code_of(const Plan& plan, Strictness strictness);

}  // namespace cumatrix
