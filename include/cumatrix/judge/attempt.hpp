#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/cell.hpp"
#include "cumatrix/model/result.hpp"

// Is this result green? `run` records facts and asks here, and `report` asks again. A verdict that the
// result already holds can only make things worse.
namespace cumatrix::judge {

enum class Outcome {
  passed,
  flaky,      ///< Passed, after an attempt that did not.
  installed,  ///< It has neither a command nor the suite.
  allowed,    ///< Failed only where the rules allow it.
  waived,
  failed,
  blocked,
  pending,
  missing,
  foreign,  ///< Its result is for another plan or commit.
  damaged,
  unfinished,
  cancelled,
  stale_plan,
  bad_runner,
  stand_in,  ///< Passed, but on another GPU than its own.
  unknown,
};
std::string_view to_string(Outcome outcome);

struct JudgedAttempt {
  std::string path;
  int number = 0;
  Outcome outcome = Outcome::missing;
  std::string cause;                 ///< Short, and equal among cells that fail alike.
  std::vector<std::string> reasons;  ///< Why it did not pass.
  std::vector<std::string> remarks;  ///< Such as an expected failure.
  std::optional<Result> result;      ///< As judged. Absent if it is damaged or for another plan.
  std::optional<std::chrono::sys_time<std::chrono::milliseconds>> started;
};

/// Writes into the result the outcome, reason and exemptions of each step that ran and of the whole, and
/// returns the account of them. The result must be of this cell's plan. Judging again changes nothing.
JudgedAttempt judge_result(const Cell& cell, Result& result);

/// What the suite can count on in one of the cell's steps.
Stack promised_stack(const Cell& cell, const Result& result, const Step& step);

/// The names of the cell's artifacts.
std::vector<std::string> wheels_under_test(const Cell& cell);

/// False if the rules accept whatever a trial of the wheel's import could find.
bool needs_import_trial(const Cell& cell, const std::string& wheel);

/// "numpy 2.5.1, six removed".
std::string changes_in_words(const InstalledVersions& changes);

/// "needs # GiB at #": equal for messages that differ only in their numbers and addresses.
std::string without_numbers(std::string_view message);

/// "a driver bug (until 2027-01-31, rules.yml:30)".
std::string describe(const Exemption& exemption);

/// Each way in which an environment is not as planned. It may hold other packages too.
std::vector<std::string> missing_from(const InstalledVersions& installed,
                                      const std::vector<Package>& planned);

}  // namespace cumatrix::judge
