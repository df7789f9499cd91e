#pragma once

#include "cumatrix/resolve/solver.hpp"
#include "plan/resolution/cell_provider.hpp"

// Which version a package should have got, whatever the resolver had to fall back to.
namespace cumatrix::plan {

/// The newest build in an artifact's folder that the request's own requirements and constraints allow,
/// whether it fits the target or not. Null if there is none.
const Version* newest_build(const Listing& built, const resolve::Request& request);

/// What a user expects of `pip install`: the newest final, unyanked release that the request's own
/// requirements and constraints, and Requires-Python, allow. It is the version taken if none is newer.
/// The answer is never `absent`.
Answer<Version> newest_release(const resolve::Resolved& taken, const resolve::Request& request,
                               CellProvider& provider);

}  // namespace cumatrix::plan
