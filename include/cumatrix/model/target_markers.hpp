#pragma once

#include "cumatrix/model/target.hpp"
#include "cumatrix/packaging/marker.hpp"

namespace cumatrix {

/// Nothing in it comes from the host.
MarkerEnvironment markers_of(const Target& target);

}  // namespace cumatrix
