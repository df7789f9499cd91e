#pragma once

#include <string>
#include <vector>

#include "cumatrix/rules/facts.hpp"

namespace cumatrix::rules {

/// Applies the rules to one row, which needs ARCH and PY_VER. It may be a cell's own entry, changed.
/// Throws InputError where a rule, filled in for this row, makes no sense.
Cell make_cell(const Rules& rules, const Versions& versions, const MatrixEntry& entry,
               const HasWheel& has_wheel = {});

/// Readable, safe as a file name, and the same whatever the order of the row's keys.
std::string cell_id(const MatrixEntry& entry);

/// A warning for each rule, alternative, step and exemption that applies to none of the entries,
/// whichever wheels turn out to be available.
std::vector<Diagnostic> unmatched_rules(const Rules& rules, const Versions& versions,
                                        const std::vector<MatrixEntry>& entries);

}  // namespace cumatrix::rules
