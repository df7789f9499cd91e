#pragma once

#include <string>
#include <vector>

#include "cumatrix/plan/planner.hpp"

// Planning a cell with versions that were chosen before.
namespace cumatrix::plan {

/// Has each step prefer what the step of its name had in `earlier`, but for the wheels that were built.
void pin_to(Cell& cell, const Cell& earlier);
/// The same, from the cell of its id in the plan. If that has no versions, the cell gets a note.
void pin_to(Cell& cell, const Plan& earlier);

/// Gives a resolved cell a note for each package that got another version or file than it was pinned to.
void note_pins_not_kept(Cell& cell);

/// The versions after `from` and before `to`, in that direction, that have an unyanked wheel for the cell on
/// the index of `to`. Pre-releases count if the cell or either end takes them. Throws SystemError if the
/// index does not answer.
std::vector<std::string> releases_between(Planner& planner, const Cell& cell, const Package& from,
                                          const Package& to);

}  // namespace cumatrix::plan
