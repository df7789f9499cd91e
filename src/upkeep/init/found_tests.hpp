#pragma once

#include "upkeep/init/found_package.hpp"

namespace cumatrix::upkeep {

/// A call of pytest that imports the installed package, and not the checkout.
struct FoundTests {
  std::string package;  ///< Its name, without any suffix that the build adds.
  std::string dir;
  std::vector<std::string> arguments;
};

/// At most one for each package.
std::vector<FoundTests> find_tests(const std::vector<FoundPackage>& packages, Notes& notes);

}  // namespace cumatrix::upkeep
