#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/diff.hpp"
#include "cumatrix/report/output.hpp"

namespace cumatrix::report {

/// table, markdown and json.
const std::vector<std::string>& diff_formats();

/// Writes the diff wherever `output` says, and to the step summary in a GitHub Actions job.
void emit_diff(const Diff& diff, const Output& output);

}  // namespace cumatrix::report
