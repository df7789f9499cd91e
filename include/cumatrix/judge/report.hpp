#pragma once

#include "cumatrix/judge/attempt.hpp"
#include "cumatrix/model/bisection.hpp"
#include "cumatrix/model/plan.hpp"

// Is the whole run green? Holds all its results against its plans.
namespace cumatrix::judge {

struct PlanFile {
  std::string path;
  Plan plan;
};

struct ResultFile {
  std::string path;
  std::optional<Result> result;
  std::string damage;  ///< Why there is no result.
};

struct JudgedCell {
  Cell cell;
  std::string plan_path;
  Outcome outcome = Outcome::missing;
  std::vector<JudgedAttempt> attempts;  ///< Oldest first. The last one counts.

  /// Of the attempt that counts; null if there is none.
  const Result* result() const;
  /// Its attempts on this plan disagree.
  bool is_flaky() const;
};

struct Report {
  std::vector<JudgedCell> cells;
  std::vector<JudgedAttempt> strays;  ///< Results that belong to no planned cell. Each fails the report.
  Plan plan;  ///< The plans' commit, findings, left-out cells and selections; no cells.
  bool stand_ins_accepted = false;
  std::vector<Bisection> causes;  ///< Of its failed cells. They change no verdict.

  ExitCode exit_code_of(Outcome outcome) const;
  /// It has cells, and each is waived or only installs.
  bool tested_nothing() const;
  ExitCode exit_code() const;
};

/// Throws InputError for a list in place of a plan, and for plans that differ on a cell or in their commit.
Report judge_run(std::vector<PlanFile> plans, std::vector<ResultFile> results, bool accept_stand_ins = false);

}  // namespace cumatrix::judge
