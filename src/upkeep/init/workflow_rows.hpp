#pragma once

#include "cumatrix/upkeep/init.hpp"
#include "upkeep/init/job_row.hpp"

namespace cumatrix::upkeep {

/// The key in which a row keeps its job's runner label.
inline constexpr const char* k_runs_on = "RUNS_ON";

/// A row for each job of the request's workflows that can be one. Throws InputError if there is none.
std::vector<MatrixEntry> rows_of_workflows(const InitRequest& request, const AssumedVersions& assumed,
                                           Notes& notes);

}  // namespace cumatrix::upkeep
