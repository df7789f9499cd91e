#pragma once

#include <map>
#include <set>
#include <string>

#include "cumatrix/index/wheel_folder.hpp"
#include "cumatrix/rules/rules.hpp"

namespace cumatrix::plan {

/// Which others of the repository's packages one depends on.
struct PackageNeeds {
  std::set<std::string> to_work;
  std::set<std::string> to_test;  ///< By its dependency groups.
};

/// By each package's `needs`, its pyproject.toml and its wheels in `built`, which may be null. One that none
/// of these tells about may need any package that does not need it.
std::map<std::string, PackageNeeds> needs_of_packages(const rules::Rules& rules,
                                                      const index::WheelFolder* built);

/// The package, and all that need it to work, directly or not.
std::set<std::string> with_users(const std::string& name, const std::map<std::string, PackageNeeds>& needs);

}  // namespace cumatrix::plan
