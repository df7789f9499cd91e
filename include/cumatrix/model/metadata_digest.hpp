#pragma once

#include <string>

#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix {

/// Of all that a resolution takes from it, in any order. Stored plans hold these.
std::string digest_of(const CoreMetadata& metadata);

}  // namespace cumatrix
