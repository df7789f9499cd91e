#pragma once

#include <vector>

#include "report/forms/document.hpp"
#include "report/results/insights.hpp"

namespace cumatrix::report {

/// A line for each reason, the commonest first.
Table skipped_table(const std::vector<NeverRun>& tests);

}  // namespace cumatrix::report
