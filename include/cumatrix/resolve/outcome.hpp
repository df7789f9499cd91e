#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/metadata.hpp"
#include "cumatrix/packaging/requirement.hpp"

namespace cumatrix::resolve {

/// One reason why a package is in a solution.
struct Requirer {
  std::string package;  ///< Empty for a root.
  std::string extra;    ///< The extra of `package` that has the requirement, if one does.
  std::string origin;   ///< Of a root.
  /// Lives as long as the solver.
  const Requirement* requirement = nullptr;
};

struct Resolved {
  std::string name;
  Version version;                         ///< 0 for an unbuilt artifact.
  const DistributionFile* file = nullptr;  ///< Null for an unbuilt artifact. Lives as long as its Listing.
  std::shared_ptr<const CoreMetadata> metadata;  ///< Of that very file.
  std::vector<std::string> extras;               ///< Those asked for, sorted.
  std::vector<Requirer> required_by;             ///< Roots first.
};

/// Something about a solution that its user may not expect.
struct Note {
  enum class Kind {
    yanked,         ///< A yanked file was taken.
    missing_extra,  ///< The release lacks an extra that was asked for.
    /// A newer version is allowed, but it or one of its dependencies has no wheel for the target.
    older_version,
    bad_metadata,  ///< A better version was passed over for its invalid metadata.
    undated,       ///< `exclude_newer` could not be held against a file with no upload time.
    newer_sdist,   ///< A better version has no wheel for the target, but an sdist that pip would build.
    placeholder,   ///< A version of at most 0.0.1 is taken, though the requirements allow a better one.
    /// A pre-release is taken that no requirement names, though they allow a final release.
    unasked_prerelease,
  };

  Kind kind;
  std::string package;
  std::string message;
  std::vector<Version> passed_over;   ///< Of `older_version`: each such version, newest first.
  std::vector<std::string> named_by;  ///< Of `missing_extra`: the packages that ask for it; "" for a root.
};
/// "yanked", "missing-extra", "older-version" and so on.
std::string_view to_string(Note::Kind kind);

struct Solution {
  std::vector<Resolved> packages;  ///< By name.
  std::vector<Note> notes;
};

/// A definite no.
struct Conflict {
  enum class Kind {
    no_package,
    no_version,
    no_wheel,
    requires_python,
    yanked,
    too_new,  ///< Refused by `exclude_newer`.
    bad_metadata,
    direct_url,  ///< A requirement of the form `name @ url`.
    conflict,    ///< Requirements that cannot hold together.
  };

  /// The kind, package and cause are of what stops the versions that would be tried first.
  Kind kind = Kind::conflict;
  std::string package;
  /// One short line, equal among targets that fail alike: "cuda-bindings has no wheel for cp315".
  std::string cause;
  /// The chain from the roots to what is missing. Details are indented by two spaces.
  std::vector<std::string> lines;
  std::vector<std::string> packages;  ///< All that take part, in the order of the lines.
  std::vector<std::string> origins;   ///< Of the roots and constraints that take part, each once.
  /// Releases of `package` that the target could take if the requirements on it were otherwise,
  /// nearest first and at most five: the pins worth trying as a fix.
  std::vector<Version> alternatives;
};
/// "no-package", "no-wheel", "requires-python" and so on.
std::string_view to_string(Conflict::Kind kind);

/// Could not find out: an answer that the search needs has failed, or the step limit is reached.
struct Failure {
  std::string package;  ///< Empty at the step limit.
  std::string message;  ///< One line: the provider's reason, if it has one.
};

/// The provider has been asked for all that can be foreseen, and a needed answer is `waiting`.
struct Waiting {};

using Outcome = std::variant<Waiting, Solution, Conflict, Failure>;

struct FileChoice {
  const DistributionFile* file = nullptr;
  std::string refusal;  ///< "not for cp315", "yanked"; empty for the file that the target would get.
};

struct ReleaseChoice {
  Version version;
  std::string refusal;  ///< "not allowed by torch==2.9.0", "no wheel fits"; empty for the release taken.
  std::vector<FileChoice> files;  ///< Empty for a release that the requirements do not allow.
};

}  // namespace cumatrix::resolve
