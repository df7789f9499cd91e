#pragma once

#include <set>
#include <string>

#include "cumatrix/model/diff.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/model/run_record.hpp"

namespace cumatrix::matrix {

/// Each as "cuda-core from main".
std::set<std::string> artifacts_tested_by(const Cell& cell);

/// Packages and verdicts are compared only where both sides have them.
Diff diff(const Plan& before, const Plan& after);
/// Packages and machines are compared only in the cells whose outcome or tests changed.
Diff diff(const RunRecord& before, const RunRecord& after);

}  // namespace cumatrix::matrix
