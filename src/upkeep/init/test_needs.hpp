#pragma once

#include <optional>

#include "cumatrix/model/target.hpp"
#include "upkeep/init/found_package.hpp"

namespace cumatrix::upkeep {

/// What a package is installed with, for its tests in one kind of row.
struct TestNeeds {
  std::vector<std::string> extras;  ///< These two may hold placeholders.
  std::vector<std::string> groups;
  std::string requirements_file;
  bool declares_test_needs = false;
  std::vector<std::string> chosen;        ///< The extras and groups, as the package names them.
  std::vector<Requirement> requirements;  ///< Its dependencies, and all that the above name.

  /// With `local_toolkit`, it passes over the extras and groups that bring toolkit wheels.
  static TestNeeds of(const FoundPackage& package, const std::optional<CudaVersion>& cuda, bool local_toolkit,
                      Notes& notes);
};

/// Whether an extra or a group is named for this toolkit, as cu12, cuda12x, cu128 and test-cu12 are.
bool has_needs_for(const FoundPackage& package, const CudaVersion& cuda);

}  // namespace cumatrix::upkeep
