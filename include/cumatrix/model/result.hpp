#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/time.hpp"
#include "cumatrix/model/catalogue.hpp"
#include "cumatrix/model/revision.hpp"
#include "cumatrix/model/suite_report.hpp"

// What `run` found for one cell. Each attempt has a file of its own: ID/attempt-N/result.json.
namespace cumatrix {

constexpr std::string_view k_result_file = "result.json";
/// What a result has in place of a secret.
constexpr std::string_view k_mask = "***";

enum class RunOutcome {
  passed,
  installed,   ///< All went well, but the cell has neither a command nor the suite.
  allowed,     ///< It failed, and the cell's allowed failures cover all that did.
  failed,      ///< An install, a check or a command failed, or the interpreter is the wrong one.
  stale_plan,  ///< A planned file is gone, or has other bytes now.
  bad_runner,  ///< The machine is not what the cell declares, or cannot be used.
  unknown,     ///< Something else kept us from finding out, such as an index that is down.
  cancelled,
  unfinished,  ///< Written before the work starts, so it is what a killed job leaves.
};
/// As a result spells it: "passed", "allowed-failure", "stale-plan".
std::string_view to_string(RunOutcome outcome);
ExitCode exit_code_of(RunOutcome outcome);

/// A step that ran neither a command nor the suite is `installed` at best.
enum class StepOutcome { passed, installed, failed, timed_out, cancelled, not_run };
/// "passed", "installed", "failed", "timed-out", "cancelled" or "not-run".
std::string_view to_string(StepOutcome outcome);
/// Passed or installed.
bool is_good(StepOutcome outcome);

/// An xfailed test ran, and failed as its author expects.
enum class TestOutcome { passed, failed, skipped, xfailed };

/// A case of the user's JUnit files, or as pytest told it.
struct TestCase {
  std::string name;  ///< "classname::name".
  TestOutcome outcome = TestOutcome::passed;
  std::string message;  ///< Why it failed or was skipped.
  double seconds = 0;

  bool operator==(const TestCase&) const = default;
};

/// A check that one of the cell's expected failures covers.
struct ExpectedFailure {
  std::string id;
  Route route = Route::driver;
  std::string reason;
  bool passed = false;  ///< So the rule can go. This fails nothing.

  bool operator==(const ExpectedFailure&) const = default;
};

/// A CUDA library that a check loaded.
struct LoadedLibrary {
  std::string name;  ///< "nvrtc", "cudart", "cuda".
  std::string path;  ///< With links resolved.
  std::string version;
  std::string origin;     ///< The package that holds it, "toolkit", "driver", or empty for anywhere else.
  std::string loaded_by;  ///< "suite", "python" or "python with torch".

  bool operator==(const LoadedLibrary&) const = default;
};

/// Something that went wrong in a step. The judge goes by its kind, and only repeats its text.
struct StepFault {
  enum class Kind { install, command, time_limit, junit, foreign_import, halt, not_started, full_disk };
  Kind kind = Kind::halt;  ///< A halt ended the whole cell.
  std::string text;

  bool operator==(const StepFault&) const = default;
};

/// `run` records the facts. The judge works out `reason`, `allowed` and `expected_failures`, and fails a step
/// that `run` left as passed because it came to its end.
struct StepResult {
  std::string id;
  StepOutcome outcome = StepOutcome::not_run;
  std::string reason;   ///< Why it did not pass, a line for each cause.
  std::string allowed;  ///< The reason of the allowed failure that covers it, if it failed.
  double seconds = 0;   ///< All of it, the two below included.
  double install_seconds = 0;
  double suite_seconds = 0;
  std::string output;  ///< The end of what the installer or the command printed, if that failed.
  /// What an `unplanned` command added or changed. An empty version marks a package that it removed.
  InstalledVersions unplanned;
  InstalledVersions changed;      ///< The same for any other command.
  std::vector<StepFault> faults;  ///< Besides checks, tests and changed packages.
  /// In a step with the suite: the checks of all routes, already held to the catalogue.
  std::vector<CheckResult> checks;
  std::vector<ExpectedFailure> expected_failures;
  std::vector<LoadedLibrary> libraries;
  std::vector<TestCase> tests;
  bool ran_pytest = false;  ///< So it has tests to show, even with no JUnit file.
  /// Each installed wheel under test that has a module, and whether the command imported it from there.
  std::map<std::string, bool> imported;
  bool unwatched = false;  ///< The command may have started Python in a way that hides its imports.
  std::string sanitizer;   ///< The one that the command ran under, with its version and options.

  /// The entry of `expected_failures` for that check; null if it has none.
  const ExpectedFailure* expectation_of(const CheckResult& check) const;
  bool operator==(const StepResult&) const = default;
};

/// An import that failed when one variable had this value.
struct OddValue {
  std::string variable;
  std::string value;
  std::string error;

  bool operator==(const OddValue&) const = default;
};

/// How a wheel under test imported with only what it declares, and no GPU.
struct ImportTrial {
  std::string package;
  std::string stopped;       ///< Why the trial came to no end; there is then nothing else.
  bool needs_torch = false;  ///< Which it does not declare. The rest is with torch, if the cell has one.
  std::string module;        ///< One that did not import; empty if all did.
  std::string error;
  std::string missing;                 ///< The module that it did not find, if that is why.
  bool mended = false;                 ///< With the cell's other packages, that error was gone.
  std::vector<std::string> providers;  ///< Those of them that have the missing module.
  std::vector<std::string> absent;     ///< With an error: what its extras declare, and the cell lacks.
  std::vector<std::string> variables;  ///< Those that its own code read.
  std::vector<OddValue> crashes;
  std::vector<std::string> untried;  ///< Variables for which there was no time.

  bool operator==(const ImportTrial&) const = default;
};

struct RunWarning {
  std::string kind;  ///< A name from checks/kinds.def.
  std::string message;

  bool operator==(const RunWarning&) const = default;
};

struct Result {
  std::string cell;
  std::string digest;
  int edition = k_catalogue_edition;  ///< Of the catalogue that its checks are held to.
  int attempt = 1;  ///< GITHUB_RUN_ATTEMPT, or the first free number above those in the folder.
  RunOutcome outcome = RunOutcome::unfinished;
  std::string reason;  ///< Why it did not pass; may have several lines.
  Timestamp started;
  double seconds = 0;
  double download_seconds = 0;
  std::optional<Machine> machine;  ///< Absent if no GPU was needed or found.
  /// Set if another GPU stood in for the cell's: what was declared to the suite in its place.
  std::optional<Declared> stand_in;
  std::string python;     ///< "3.14.0t".
  std::string installer;  ///< "uv" or "pip"; empty for an environment that already existed.
  std::string toolkit;    ///< The folder of a local toolkit.
  std::string runner;     ///< The name that the CI service knows the machine by.
  std::string host;
  std::string only_step;  ///< Set if no other step's command ran. Such a result is never the cell's.
  InstalledVersions installed;
  std::vector<StepResult> steps;  ///< One for each of the cell's, from the start.
  std::string version;            ///< Of cumatrix; empty for the first release, which recorded less.
  int started_millisecond = 0;    ///< Within the second of `started`.
  Revision revision;
  KeyValues inherited;  ///< The runner's variables that `inherit_env` names.
  KeyValues hashes;     ///< By file: the SHA-256 of each that the plan has none for.
  std::vector<ImportTrial> import_trials;
  std::vector<RunWarning> warnings;  ///< From the judge.

  bool operator==(const Result&) const = default;
};

std::string result_to_json(const Result& result);
/// Throws InputError, naming `file`, for anything but a whole result of a known schema.
Result result_from_json(std::string_view text, const std::string& file);

}  // namespace cumatrix
