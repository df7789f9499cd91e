#pragma once

#include "cumatrix/report/report.hpp"

namespace cumatrix::report {

/// Judges a result whose digest is the cell's.
Attempt judge_attempt(const Cell& cell, Result result);

/// "tma.edges (nvrtc)".
std::string name_of(const CheckResult& check);

}  // namespace cumatrix::report
