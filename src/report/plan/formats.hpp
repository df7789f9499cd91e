#pragma once

#include <string>

#include "cumatrix/model/plan.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

Document document_of(const Plan& plan);
/// The same without the tables of cells, which in a large matrix are most of the work.
Document findings_of(const Plan& plan);

// Of a resolved cell. They throw InputError for a file that they cannot pin.
std::string to_pylock(const Cell& cell);
std::string to_requirements(const Cell& cell);

}  // namespace cumatrix::report
