#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/plan.hpp"
#include "report/forms/document.hpp"

// The words for a cell, shared by plans and reports.
namespace cumatrix::report {

/// "ready", "pending", "blocked", "unknown" or "waived"; empty in a list.
std::string status_of(const Cell& cell);
/// Of a plan's status or a report's outcome.
Tone tone_of(std::string_view status);

/// What a gate's cell installs of the release, "cuda-core[cu12]"; empty for any other cell.
std::string released_package(const Cell& cell);
/// Its summary(), after any released_package().
std::string title_of(const Cell& cell);
/// The start of the hash in its id, which is enough to name it on a command line.
std::string short_id(const Cell& cell);
/// "h100 x2 TCC".
std::string gpu_of(const Cell& cell);
/// Each install group, and from where it installs: "main", "published 13.0.3", "torch/cu132 2.15.0+cu132".
/// Those that hold only dependency groups, the tests' own tools, are left out.
KeyValues installs_of(const Cell& cell);

/// Its message, with the rule at fault beside the first line, then its fixes.
std::string describe(const Finding& finding);
/// Why the cell is not ready, and the waivers that excuse it.
std::vector<std::string> problems_of(const Cell& cell);

struct CellLine {
  const Cell* cell;
  std::string status;
  KeyValues more;  ///< Further columns.
};

/// A table for each tier and platform. With `fold`, the words that start all the values of a column of `more`
/// move to the caption.
std::vector<Table> cell_tables(const std::vector<CellLine>& lines, bool fold);

/// Ends a note's body with "2 more cells, for the same cause:" and some of `others`.
void add_others(Note& note, const std::vector<std::string>& others, std::size_t most);

/// A note for each cause for which cells are blocked, unknown or waived.
std::vector<Note> problem_notes(const std::vector<const Cell*>& cells);
/// The cells' warnings and notes, each cause once.
std::vector<Note> warning_notes(const std::vector<const Cell*>& cells);
/// The faults, unknowns and warnings of the plan as a whole.
std::vector<Note> release_notes(const Plan& plan);
/// A line for each reason.
Table left_out_table(const std::vector<LeftOut>& left_out);

}  // namespace cumatrix::report
