#pragma once

#include "cumatrix/model/diff.hpp"
#include "cumatrix/model/plan.hpp"

namespace cumatrix::matrix {

/// Packages and verdicts are compared only where both sides have them.
Diff diff(const Plan& before, const Plan& after);

}  // namespace cumatrix::matrix
