#pragma once

#include <vector>

#include "cumatrix/github/publish.hpp"
#include "cumatrix/model/plan.hpp"

namespace cumatrix::github {

/// The cells that get a job: all of a list, and the ready ones of a plan.
std::vector<const Cell*> jobs_of(const Plan& plan);
/// Changed paths left every cell out.
bool nothing_affected(const Plan& plan);
/// The `id` of its entry in the output `builds`; safe as a file's name.
std::string build_id(const Artifact& artifact, const Target& target);
/// The step's outputs. A matrix past GitHub's limits is left out or, if it is needed, an InputError.
Variables outputs_of(const Plan& plan, bool need_matrix);

}  // namespace cumatrix::github
