#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/model/result.hpp"
#include "cumatrix/report/output.hpp"

// Holds results against plans. A result's own verdict can only make things worse: a pass is worked out
// again from its steps and checks.
namespace cumatrix::report {

struct PlanFile {
  std::string path;
  Plan plan;
};

struct ResultFile {
  std::string path;
  std::optional<Result> result;
  std::string damage;  ///< Why there is no result.
};

/// Every result.json under the folders, at any depth. A folder that is absent holds none.
std::vector<ResultFile> read_results(const std::vector<std::string>& folders);

enum class Outcome {
  passed,
  flaky,    ///< Passed, after an attempt that did not.
  allowed,  ///< Failed only where the rules allow it.
  waived,
  failed,
  blocked,
  pending,
  missing,
  foreign,  ///< Its result is for another plan.
  damaged,
  unfinished,
  cancelled,
  stale_plan,
  bad_runner,
  stand_in,  ///< Passed, but on another GPU than its own.
  unknown,
};
std::string_view to_string(Outcome outcome);

struct Attempt {
  std::string path;
  int number = 0;
  Outcome outcome = Outcome::missing;
  std::string cause;                 ///< Short, and equal among cells that fail alike.
  std::vector<std::string> reasons;  ///< Why it did not pass.
  std::vector<std::string> remarks;  ///< Such as an expected failure.
  /// If it is whole and for this plan, with its steps and checks as we judge them.
  std::optional<Result> result;
};

struct JudgedCell {
  Cell cell;
  std::string plan_path;
  Outcome outcome = Outcome::missing;
  std::vector<Attempt> attempts;  ///< Oldest first. The last one counts.

  /// Of the attempt that counts; null if there is none.
  const Result* result() const;
  /// Its attempts on this plan disagree.
  bool is_flaky() const;
};

struct Report {
  std::vector<JudgedCell> cells;
  std::vector<Attempt> strays;  ///< Results that belong to no planned cell. Each fails the report.
  Plan plan;                    ///< The plans' faults, unknowns, left-out cells and selections; no cells.
  bool stand_ins_accepted = false;

  ExitCode exit_code_of(Outcome outcome) const;
  ExitCode exit_code() const;
};

/// Throws InputError for a list in place of a plan, and for plans that differ on a cell.
Report judge(std::vector<PlanFile> plans, std::vector<ResultFile> results, bool accept_stand_ins = false);

inline const Formats k_report_formats{Format::table, Format::markdown, Format::junit, Format::json,
                                      Format::html};
std::string write_report(const Report& report, Format format, bool colour = false);

struct ReportRequest {
  std::vector<std::string> plans;
  std::vector<std::string> folders;
  bool accept_stand_ins = false;
  Output output;
};

/// Reads, judges, writes, and publishes to GitHub Actions.
ExitCode make_report(const ReportRequest& request);

}  // namespace cumatrix::report
