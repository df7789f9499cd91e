#pragma once

#include "cumatrix/resolve/request.hpp"
#include "plan/resolution/cell_provider.hpp"

namespace cumatrix::plan {

/// What holds for all of a cell's steps: the target, the constraints and which versions to prefer.
resolve::Request base_request(const Shared& shared, const Cell& cell);

/// Replaces the request's roots by the step's, adds its artifacts, and binds its packages in `provider`.
/// Returns a problem if the step cannot even be asked for.
std::optional<Finding> ask_for_step(Shared& shared, const Cell& cell, const Step& step,
                                    resolve::Request& request, CellProvider& provider);

/// A warning for each wheel that is still to be built, and whose dependencies are not known until then.
std::vector<Finding> unchecked_dependencies(Shared& shared, const Step& step);

/// The artifacts whose source has no wheel folder, as "cuda-core from main".
std::set<std::string> unbuilt_artifacts(const WheelSources& wheels, const Cell& cell);

}  // namespace cumatrix::plan
