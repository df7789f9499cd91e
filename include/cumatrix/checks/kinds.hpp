#pragma once

#include "cumatrix/checks/finding.hpp"

// Include this only where a kind is named, so that a new row rebuilds little.
namespace cumatrix::checks {

enum class Kind {
#define KIND(name, severity, excuse, meaning) name,
#include "cumatrix/checks/kinds.def"
#undef KIND
};

}  // namespace cumatrix::checks
