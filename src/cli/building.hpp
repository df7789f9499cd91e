#pragma once

#include "cli/options.hpp"
#include "cumatrix/run/run.hpp"

namespace cumatrix::cli {

/// For a `run` that plans: builds the wheels with a `from` that its cells lack, under the results, and adds
/// their folders to the options' --wheels. A build that fails leaves its cells to be blocked.
void build_what_is_lacking(PlanOptions& planning, const run::Options& options, bool here);

}  // namespace cumatrix::cli
