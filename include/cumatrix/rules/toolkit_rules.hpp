#pragma once

#include <string>
#include <vector>

#include "cumatrix/rules/selector.hpp"

namespace cumatrix::rules {

/// Where rows with LOCAL_CTK get their toolkit. The first that applies counts.
struct ToolkitRule {
  Guard guard;
  std::vector<Template> components;
  Template url;  ///< Empty for NVIDIA's.
};

struct SanitizerRule {
  Guard guard;
  Template version;  ///< Of the toolkit that it comes from; empty for the cell's.
  std::vector<Template> options;
  std::vector<std::string> only;
};

}  // namespace cumatrix::rules
