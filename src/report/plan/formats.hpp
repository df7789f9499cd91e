#pragma once

#include <string>
#include <vector>

#include "cumatrix/github/publish.hpp"
#include "cumatrix/model/plan.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

Document document_of(const Plan& plan);
/// The same without the tables of cells, which in a large matrix are most of the work.
Document findings_of(const Plan& plan);

/// The cells that get a job: all of a list, and the ready ones of a plan.
std::vector<const Cell*> jobs_of(const Plan& plan);
/// Changed paths left every cell out.
bool nothing_affected(const Plan& plan);
/// The step's outputs. A matrix past GitHub's limits is left out or, if it is needed, an InputError.
github::Variables outputs_of(const Plan& plan, bool need_matrix);

// Of a resolved cell. They throw InputError for a file that they cannot pin.
std::string to_pylock(const Cell& cell);
std::string to_requirements(const Cell& cell);

}  // namespace cumatrix::report
