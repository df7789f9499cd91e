#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/model/cell.hpp"
#include "cumatrix/packaging/answer.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/tags.hpp"

// What is not a wheel yet, and what came of making one.
namespace cumatrix {

/// The `from` that stands for the index's source distribution.
inline constexpr std::string_view k_from_sdist = "sdist";

/// `git+URL[@REF][#subdirectory=PATH]`, as pip reads it.
struct GitAddress {
  std::string url;
  std::string ref;  ///< HEAD if none is given.
  std::string subdirectory;

  /// Nothing unless it starts with git+.
  static std::optional<GitAddress> parse(std::string_view text);
  std::string to_string() const;
};

/// Whether an artifact with this `from` is another project's, and so not under test.
bool is_dependency_source(std::string_view from);

/// The version's local label, less what version control put there, such as g1a2b3c4.d20260101.
std::string variant_label(const Version& version);
/// Whether the version's local label, with or without those parts, fits an Artifact::variant.
bool is_of_variant(const Version& version, const std::string& variant);

/// The install's artifacts, then its built dependencies.
std::vector<const Artifact*> wheels_to_build(const Install& install);

/// "app[test], variant cu13, from .".
std::string artifact_in_words(const Artifact& artifact);
/// Its address and ref, with the commit once it is planned, and its groups.
std::string checkout_in_words(const Checkout& checkout);

/// What a cell asks of an sdist. Each has a build of its own, which the next one replaces.
struct SdistChoice {
  std::string prefer;  ///< "newest" or "oldest", and whether pre-releases count.
  std::string limits;

  bool operator==(const SdistChoice&) const = default;
};

/// How to make one wheel.
struct Recipe {
  Artifact artifact;
  std::string source;  ///< Names its wheel folder.
  Target target;
  TagTarget tags;  ///< Of the target.
  IndexRef index;  ///< For the sdist, and for what the build needs.
  /// What a variant's own rule requires, and the indexes that it comes from.
  std::vector<std::string> against;
  std::vector<IndexRef> further_indexes;

  /// What a build that uses torch is held to.
  struct Torch {
    std::string requirement;         ///< Empty if its cells get no torch.
    std::optional<Version> version;  ///< Absent if the cell does not resolve.
    std::optional<IndexRef> index;   ///< Absent for the default one.
  };
  Torch torch;
  std::set<Version> torches_of_cells;

  /// For an sdist: the file and its version if `ready`, else the reason why there is none.
  State state = State::ready;
  SdistChoice choice;
  DistributionFile sdist;
  std::string version;
  std::string reason;

  /// Equal among the recipes that build the same sources in the same way, for whatever target.
  std::string identity() const;
  /// Safe as a folder's name, and another for each recipe.
  std::string folder_name() const;
};

/// Stands beside the wheel of a built dependency, and in place of any wheel whose build failed.
struct BuildRecord {
  enum class Outcome { built, failed, unknown };

  std::string package;
  std::string from;
  std::string variant;
  std::string platform;
  std::string python;
  Outcome outcome = Outcome::unknown;
  SdistChoice choice;      ///< Of an sdist; otherwise empty.
  std::string version;     ///< Likewise.
  std::string built_from;  ///< As Package::built_from.
  std::string torch;       ///< The requirement that the build was held to, if it uses torch.
  std::string reason;      ///< Why there is no wheel, with the end of the log.

  static BuildRecord of(const Artifact& artifact, const Target& target);
  /// Throws InputError.
  static BuildRecord load(const Path& file);
  std::string to_json() const;
};

}  // namespace cumatrix
