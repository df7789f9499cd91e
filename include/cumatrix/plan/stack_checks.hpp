#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/cell.hpp"

// Environments that install cleanly and then fail, or test the wrong thing.
namespace cumatrix::plan {

struct Findings {
  std::vector<Finding> problems;
  std::vector<Finding> warnings;
};

/// `torch_needs` names the packages that the environment's torch asks for: a wheel from the default
/// index tells its CUDA by nothing else.
Findings check_stack(const Declared& declared, const std::vector<Package>& packages,
                     const std::vector<std::string>& torch_needs);

}  // namespace cumatrix::plan
