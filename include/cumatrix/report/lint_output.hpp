#pragma once

#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/report/output.hpp"

namespace cumatrix::report {

/// Writes the findings as "table" or "json", and annotates their lines in a GitHub Actions job.
void emit_findings(const std::vector<Diagnostic>& findings, const Output& output);

}  // namespace cumatrix::report
