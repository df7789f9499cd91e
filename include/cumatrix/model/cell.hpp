#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cumatrix/base/time.hpp"
#include "cumatrix/model/hardware.hpp"
#include "cumatrix/model/row.hpp"
#include "cumatrix/model/target.hpp"
#include "cumatrix/model/toolkit.hpp"
#include "cumatrix/packaging/index_ref.hpp"

// A cell as the rules describe it. All placeholders are filled in, but for {resolved.NAME} in a
// step's `run`, `dir` and `env`, which the planner replaces with that package's version.
namespace cumatrix {

/// A wheel that the repository builds.
struct Artifact {
  std::string name;  ///< Normalised.
  std::vector<std::string> extras;
  std::string pyproject;  ///< Gives its dependencies until it is built; may be empty.
  std::string variant;    ///< A glob on the local label of its version, normalised; empty for any.
  std::string from;       ///< What `build` makes it from: a folder, git+ADDRESS or "sdist". May be empty.
  KeyValues keys;         ///< The row's keys that tell its name, its variant and what it is made from.

  bool operator==(const Artifact&) const = default;
};

struct DependencyGroup {
  std::string pyproject;  ///< The file's path.
  std::string name;

  bool operator==(const DependencyGroup&) const = default;
};

/// Pins `package` to the lower bound that one of the cell's artifacts, with these extras, puts on it.
struct Floor {
  std::string package;
  std::string artifact;
  std::vector<std::string> extras;

  bool operator==(const Floor&) const = default;
};

/// A file of constraints in pip's format, or a lock file whose versions count as such.
struct ConstraintFile {
  std::string path;
  Location origin;
  std::vector<std::string> without;  ///< Globs of the packages on which it has no say.

  bool operator==(const ConstraintFile&) const = default;
};

/// Another project's sources, in which a step's command runs.
struct Checkout {
  std::string git;  ///< The repository's address.
  std::string ref;
  std::vector<DependencyGroup> groups;  ///< Their paths start from the root of these sources.
  std::vector<std::string> without;     ///< Packages to leave out of them.
  std::string commit;                   ///< From the planner: what `ref` stood for.

  bool operator==(const Checkout&) const = default;
};

/// The rule that won in one install group.
struct Install {
  std::string group;
  std::string source;  ///< Also names the --wheels folder that holds its artifacts.
  Location origin;
  std::vector<Artifact> artifacts;
  std::vector<std::string> requirements;  ///< Valid PEP 508.
  std::vector<DependencyGroup> groups;
  std::optional<Floor> floor;
  std::optional<IndexRef> index;  ///< Binds the packages of `requirements` to this index alone.
  /// Other packages that this index has are taken from it too; the rest from the default index.
  bool index_serves_dependencies = false;
  bool no_deps = false;
  /// Built from git or an sdist. These are dependencies, and not under test.
  std::vector<Artifact> built_dependencies;
  std::vector<std::string> requirement_files;  ///< In pip's format.
  std::vector<std::string> without;            ///< Packages to leave out, whatever depends on them.

  bool operator==(const Install&) const = default;
};

/// One exact wheel file.
struct Package {
  std::string name;  ///< Normalised.
  std::string version;
  std::string file;
  std::string sha256;  ///< Empty only if the index gives none.
  std::string index;   ///< The key() of its index; empty for an artifact.
  std::string source;  ///< The --wheels source of an artifact; otherwise empty.
  /// Where the planner saw it: an address without credentials, or an artifact's path. Never stored.
  std::string url;
  /// Of a built dependency, which has no `index` or `source`: git+ADDRESS@COMMIT, or SDIST#sha256=HASH.
  std::string built_from;
  std::string metadata;  ///< Of a file with no hash: the digest of the metadata that it was planned by.

  bool operator==(const Package&) const = default;
};

/// How many of a step's tests must run.
struct MinTests {
  double percent = 10;
  int count = 1;

  bool operator==(const MinTests&) const = default;
};

/// What --pin-from and `bisect` ask of one step's resolution. Never stored.
struct Pins {
  KeyValues preferred;              ///< Packages, and the version to take wherever it is allowed.
  std::vector<std::string> limits;  ///< Constraints, for this step alone.
  std::vector<Package> files;       ///< Those that the preferred versions had.
  std::vector<std::string>
      freed;  ///< Packages whose versions and hashes the rules and their files do not limit.

  bool operator==(const Pins&) const = default;
};

struct Step {
  std::string id;
  Location origin;
  std::vector<Install> installs;
  bool suite = false;
  std::string dir;
  std::string run;  ///< A bash script; may be empty.
  KeyValues env;
  int time_limit = 0;              ///< Seconds; 0 for none.
  std::vector<std::string> junit;  ///< Globs of the JUnit files that `run` writes, relative to `dir`.
  std::string unplanned;           ///< Why `run` installs things itself; empty if it may not.
  bool lost_command = false;       ///< Its rule has a `run`, but none for this cell. Never stored.
  /// From the planner: the files that this step adds to the environment or replaces in it.
  std::vector<Package> packages;
  bool fresh = false;  ///< It has an environment of its own; all other steps share one.
  std::optional<Checkout> checkout;
  MinTests min_tests;
  std::vector<std::string> required_env;  ///< Variables that must be set, and not empty.
  bool left_out = false;                  ///< It has a command, which no changed path calls for.
  Pins pins;
  std::optional<Sanitizer> sanitizer;

  bool operator==(const Step&) const = default;
};

/// A waiver, an allowed failure or an expected failure: each has a reason and ends on a date.
/// An acceptance is a waiver that never ends.
struct Exemption {
  /// Later than any date that a file can give.
  static constexpr Date k_never = std::chrono::year{10000} / 1 / 1;

  /// A glob for what it covers, empty for all: a problem's kind, a step's id, or a check's id.
  std::string subject;
  std::string route;  ///< Of an expected failure: the suite's route, empty for all.
  std::string reason;
  Date until = k_never;  ///< The last day on which it holds.
  Location origin;
  std::string package;  ///< Of a waiver: a glob for the package whose findings it covers, empty for all.

  bool is_acceptance() const { return until == k_never; }
  bool covers(std::string_view name) const;
  bool expired(Date today) const { return today > until; }
  bool operator==(const Exemption&) const = default;
};

struct Constraint {
  std::string requirement;
  Location origin;
  std::string reason;
  Date until = Exemption::k_never;  ///< The last day on which it holds.

  bool operator==(const Constraint&) const = default;
};

/// Which of the allowed versions to take.
enum class Strategy { newest, oldest_direct, oldest };

enum class Status { ready, pending, blocked, unknown };
std::string_view to_string(Status status);

/// A reason why a cell is not ready, or a warning about it.
struct Finding {
  std::string kind;     ///< A name from checks/kinds.def, or from another version's in a stored plan.
  std::string message;  ///< May be several lines, already indented relative to the first.
  std::vector<std::string> fixes;
  Location origin;  ///< The rule at fault, if one is; the row's own line is the cell's origin.
  /// Short, and equal among cells that fail for one cause: "cuda-bindings has no wheel for cp315".
  std::string cause;
  std::vector<std::string> packages;  ///< Those that it is about, normalised.

  bool operator==(const Finding&) const = default;
};

/// What the planner found out about a cell.
struct Verdict {
  Status status = Status::unknown;
  bool waived = false;            ///< Blocked, but it fails nothing.
  std::vector<Package> packages;  ///< The environment of Cell::closing_step(), by name.
  std::vector<Finding> problems;
  std::vector<Finding> warnings;
  std::string digest;  ///< Of all that decides what `run` does; a result repeats it.

  bool operator==(const Verdict&) const = default;
};

struct Cell {
  std::string id;
  MatrixEntry entry;
  Target target;
  Declared declared;
  std::string name;
  std::string runner;
  KeyValues env;                   ///< The rules' variables, then the row's ENV, which wins.
  KeyValues fields;                ///< Further keys for the workflow's matrix, such as "container".
  KeyValues sources;               ///< Install group to source, for the groups in which a rule matched.
  std::vector<std::string> notes;  ///< Such as a rule passed over by if_available.
  IndexRef default_index;
  std::vector<Step> steps;
  std::vector<Constraint> constraints;
  std::vector<ConstraintFile> constraint_files;
  Strategy strategy = Strategy::newest;
  bool prereleases = false;
  std::vector<Exemption> waivers;  ///< And acceptances.
  std::vector<Exemption> allowed_failures;
  std::vector<Exemption> expected_failures;
  std::string
      tma_builder;  ///< Who must build cuda-core's tensor maps: "cccl", "driver", or empty for either.
  std::vector<std::string> inherit_env;  ///< Globs of the runner's variables that stay, and are recorded.
  std::optional<Verdict> verdict;        ///< Absent in a list.
  std::optional<ToolkitParts> toolkit;   ///< Of a LOCAL_CTK row; absent if it takes the machine's.

  bool is(Status status) const { return verdict && verdict->status == status; }
  /// "Python 3.15, CUDA 12.9.1, linux-64".
  std::string summary() const;
  /// Whether any step runs the suite or a command.
  bool runs_anything() const;
  /// The last step in the shared environment, or the last of all if each is fresh. The cell must have steps.
  const Step& closing_step() const;
  /// What is installed when this step of a planned cell runs, by name.
  std::vector<Package> environment_of(const Step& step) const;
  /// The index that a Package names; null if the cell has none such.
  const IndexRef* find_index(std::string_view key) const;
  bool operator==(const Cell&) const = default;
};

}  // namespace cumatrix
