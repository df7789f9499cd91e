#pragma once

#include "cumatrix/model/bisection.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

/// Its title is the answer in one line: "numpy 2.5.2; 2.5.1 passes".
Note note_of(const Bisection& bisection);

}  // namespace cumatrix::report
