#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/report/output.hpp"

// What `list`, `plan` and `gate` write.
namespace cumatrix::report {

/// table, json, github, markdown, html, env, pylock and requirements. The last three take one cell.
const std::vector<std::string>& plan_formats();

/// Throws InputError if the plan cannot be written in that format. Only the table has colour.
std::string write_plan(const Plan& plan, std::string_view format, bool colour = false);

/// Throws InputError for a file to save whose extension names no format. Call it before long work.
void check_plan_output(const Output& output);

/// Writes the plan wherever `output` says, and hands GitHub Actions its outputs, variables, annotations and
/// summary. If stdout does not get the table, stderr says why cells are not ready.
///
/// Returns `ok`, unless the format needs a ready cell and there is none: that outranks --keep-going.
ExitCode emit_plan(const Plan& plan, const Output& output);

}  // namespace cumatrix::report
