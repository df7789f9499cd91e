#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/base/time.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/requirement.hpp"
#include "cumatrix/packaging/tags.hpp"
#include "cumatrix/packaging/version.hpp"

namespace cumatrix::resolve {

/// A requirement or constraint of the user's own. It counts only where its marker holds.
struct Root {
  Requirement requirement;
  std::string origin;  ///< Shown as it is: "ci/rules.yml:14", "--require".
  /// Leaves out the package's dependencies, unless another root names it without this.
  bool no_deps = false;
};

enum class Prefer {
  newest,
  oldest_direct,  ///< The oldest of what the roots and the artifacts name, the newest of the rest.
  oldest,
};

/// What to resolve, and for which target. All names are normalised.
struct Request {
  TagTarget target;
  MarkerEnvironment environment;
  Version python;  ///< Held against Requires-Python.

  std::vector<Root> roots;        ///< Where two cannot both be newest, the earlier one is.
  std::vector<Root> constraints;  ///< They narrow a package's versions, and never bring it in.
  /// The packages that the provider lists from a wheel folder. `exclude_newer` spares them.
  std::set<std::string> artifacts;
  /// Artifacts that are not built yet, with their dependencies as Requires-Dist would give them
  /// (`; extra == "x"` for those of an extra). Each meets any specifier, and the provider is never
  /// asked about it. Like any package, one is in the solution only if something requires it.
  std::map<std::string, std::vector<Requirement>> unbuilt_artifacts;
  /// Artifacts that are built from other projects' sources. Each also meets a `name @ url`.
  std::set<std::string> from_sources;
  /// Globs of the packages that no other brings in. A root still does.
  std::set<std::string> left_out;
  /// What is installed already: tried first, even if it is yanked or a pre-release.
  std::map<std::string, Version> preferred;

  Prefer prefer = Prefer::newest;
  bool prereleases = false;                ///< Ranks pre-releases with final releases, and not after them.
  std::optional<Timestamp> exclude_newer;  ///< Refuses the files uploaded at or after this time.
  std::size_t step_limit = 100'000;        ///< The most versions to try.

  /// Whether an installer would consider the file, its tags aside: it is not yanked, not too new, and not
  /// for another Python.
  bool is_offered(const DistributionFile& file) const;
};

}  // namespace cumatrix::resolve
