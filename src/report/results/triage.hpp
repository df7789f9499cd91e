#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/report/emit.hpp"

// What leads from a red cell to its cause.
namespace cumatrix::report {

/// "runner rack4, host box17, NVIDIA L4, driver 580.95"; empty if the result names no runner or host.
std::string machine_of(const Result& result);
/// By cell id, for shared_by(): "on runner rack4", "with driver 580.95".
std::map<std::string, std::vector<std::string>> machine_traits(const Report& report);

/// The first that failed without an excuse; empty if there is none, or it cannot run without earlier
/// commands.
std::string failing_step(const JudgedCell& judged);
/// Runs that step again, or else the cell.
std::string reproduction_of(const JudgedCell& judged);
/// That, and one for each further step that failed.
std::vector<std::string> reproductions_of(const JudgedCell& judged);

/// A job matrix with one cell of each of the largest groups of failures, and its `step`; empty if none
/// failed.
std::string bisect_matrix(const Report& report);

}  // namespace cumatrix::report
