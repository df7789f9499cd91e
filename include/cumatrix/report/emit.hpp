#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cumatrix/judge/report.hpp"
#include "cumatrix/model/bisection.hpp"
#include "cumatrix/model/diagnosis.hpp"
#include "cumatrix/model/diff.hpp"
#include "cumatrix/model/explanation.hpp"
#include "cumatrix/model/tier_coverage.hpp"
#include "cumatrix/report/output.hpp"

// Each emit_ function writes one command's answer wherever `output` says. Those with no list of formats
// write a table or JSON.
namespace cumatrix::report {

/// Of `list`, `plan` and `gate`. The last three take one cell.
inline const Formats k_plan_formats{Format::table, Format::json, Format::github, Format::markdown,
                                    Format::html,  Format::env,  Format::pylock, Format::requirements};

/// Throws InputError if the plan cannot be written in that format. Only the table has colour.
std::string write_plan(const Plan& plan, Format format, bool colour = false);

/// Also hands GitHub Actions its outputs, variables, annotations and summary. If stdout does not get the
/// table, stderr says why cells are not ready.
///
/// Returns `ok`, unless the format needs a ready cell and there is none: that outranks --keep-going.
ExitCode emit_plan(const Plan& plan, const Output& output);

using judge::JudgedAttempt, judge::JudgedCell, judge::Outcome, judge::Report;
inline const Formats k_report_formats{Format::table, Format::markdown, Format::junit, Format::json,
                                      Format::html};
std::string write_report(const Report& report, Format format, bool colour = false);
/// Also hands GitHub Actions its outputs, annotations and summary.
void emit_report(const Report& report, const Output& output);

inline const Formats k_diff_formats{Format::table, Format::markdown, Format::json};
/// In a GitHub Actions job, to the step summary too.
void emit_diff(const Diff& diff, const Output& output);
/// Likewise, and in the same formats.
void emit_bisection(const Bisection& bisection, const Output& output);

/// In a GitHub Actions job, it annotates their lines too.
void emit_findings(const std::vector<Diagnostic>& findings, const Output& output);

enum class Rows { current, smaller, complete };
/// With `rows`, a matrix file of plain rows instead.
void emit_coverage(const std::vector<TierCoverage>& tiers, std::optional<Rows> rows, const Output& output);

void emit_diagnosis(const Diagnosis& diagnosis, const Output& output);
/// Of the plan's only cell. The JSON is the plan's.
void emit_explanation(const Plan& plan, const Explanation& explanation, const Output& output);
void emit_results(const std::vector<Result>& results, const Output& output);

}  // namespace cumatrix::report
