#pragma once

#include "cumatrix/config/requirements.hpp"
#include "plan/resolution/cell_provider.hpp"

// What a cell asks for, from its rules and from the files that they name. Lines whose marker does not hold
// for the cell are left out. Each function throws InputError.
namespace cumatrix::plan {

using Lines = std::vector<config::RequirementLine>;

/// Of the rule's dependency groups and requirements files, less its `without`.
Lines listed_requirements(Shared& shared, const Cell& cell, const Install& install);
/// What its requirements files name with -c.
Lines listed_constraints(Shared& shared, const Cell& cell, const Install& install);
/// Of the cell's files of constraints and lock files.
Lines constraints_in_files(Shared& shared, const Cell& cell);
/// A problem for each of those locks that was not made for the cell's Python or platform.
std::vector<Finding> check_locks(Shared& shared, const Cell& cell);

/// All that the cell itself says of that package, with the pyproject.toml of each wheel under test.
Lines lines_on(Shared& shared, const Cell& cell, const std::string& name);
SpecifierSet limits_of(const Lines& lines);
/// The first that gives hashes, but not this one of an sdist; null if there is none.
const Location* line_against(const Lines& lines, const std::string& hash);

}  // namespace cumatrix::plan
