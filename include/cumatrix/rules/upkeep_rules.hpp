#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/model/target.hpp"
#include "cumatrix/rules/selector.hpp"

// The parts of the rules file that speak of the repository as a whole, not of one cell.
// Paths are relative to the working directory, with `/`.
namespace cumatrix::rules {

/// `coverage`: for each combination of `each`, some cell with those values matches `has`.
struct CoverageRule {
  struct Axis {
    std::string key;
    std::vector<std::string> values;  ///< Patterns; empty for every value that the matrix has.
  };

  std::string name;  ///< May be empty.
  std::vector<Axis> each;
  std::vector<Selector> except;  ///< Combinations that are not required; they see what follows from `each`.
  Selector has;
  Location location;
};

/// `pins`: a value in another file that must follow versions.yml.
struct Pin {
  enum class Kind { toml, yaml, pattern };

  std::string file;
  Kind kind = Kind::toml;
  /// A dotted key; or an ECMAScript regular expression, matched within each line, whose one group
  /// is the value. Both templates see only `versions.`.
  Template where;
  Template value;
  bool any = false;  ///< `contains`: one item of the list, or one match, is enough. Else all must equal it.
  Location location;
};

/// `packages`: one that the repository builds.
struct PackageRule {
  std::string name;                ///< Normalised.
  std::string path;                ///< Its folder, with no final `/`; "." for the root.
  std::string pyproject;           ///< Empty if it has none.
  std::vector<std::string> needs;  ///< Names of the others whose changes affect it.
  std::vector<std::string> tests;  ///< Globs of paths that affect it but not those that need it.
  Location location;
};

/// `changes`: what a changed path affects, if not the package that it lies in. `*` also matches `/`.
struct ChangeRules {
  struct Only {
    std::vector<std::string> paths;
    Guard guard;  ///< These paths affect all steps of the cells that it allows, and no others.
  };

  std::vector<std::string> ignore;
  std::vector<Only> only;
};

/// `release`: what a release promises.
struct ReleasePromise {
  std::vector<PythonVersion> pythons;
  std::vector<Platform> platforms;
  /// Announced losses: the last release may have had wheels for these.
  std::vector<PythonVersion> dropped_pythons;
  std::vector<Platform> dropped_platforms;
  std::vector<int> dropped_glibcs;  ///< Minor versions of glibc 2.
  std::vector<int> dropped_sms;     ///< Compute capabilities: 70 is 7.0.
  /// In bytes, where PyPI has raised them for the project; else 0.
  std::uint64_t file_limit = 0;
  std::uint64_t project_limit = 0;
  Location location;  ///< Has no file if the rules promise nothing.
};

/// 70 of "70", "sm70" or "sm_70", in any case.
std::optional<int> parse_sm(std::string_view text);

}  // namespace cumatrix::rules
