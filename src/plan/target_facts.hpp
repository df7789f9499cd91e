#pragma once

#include "cumatrix/model/target_markers.hpp"
#include "cumatrix/packaging/tags.hpp"

// A target as wheel tags and markers see it. Nothing here comes from the host.
namespace cumatrix::plan {

TagTarget tag_target_of(const Target& target);

}  // namespace cumatrix::plan
