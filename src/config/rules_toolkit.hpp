#pragma once

#include "config/scope.hpp"

namespace cumatrix::config {

void read_toolkits(Scope& scope, const Node& node);
std::vector<rules::SanitizerRule> read_sanitizers(Scope& scope, const Node& node);

}  // namespace cumatrix::config
