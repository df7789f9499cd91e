#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::run {

/// What a package declares, directly or not, among the packages of one environment.
struct Declarations {
  std::set<std::string> present;  ///< The package itself too.
  std::set<std::string> absent;
  bool lacks_required = false;  ///< One is absent that no extra of a wheel under test excuses.
};

/// Whether the extra is for tests, docs or development: "test-cu12", "docs".
bool is_for_development(const std::string& extra);

/// The wheels `under_test` have every extra that is not for development, and other packages those that are
/// asked of them. `metadata_of` gives nothing for a package that the environment lacks.
Declarations declarations_of(
    const std::string& package, const std::set<std::string>& under_test, const MarkerEnvironment& markers,
    const std::function<std::optional<CoreMetadata>(const std::string&)>& metadata_of);

}  // namespace cumatrix::run
