#pragma once

#include "cumatrix/model/bisection.hpp"
#include "triage/stacks.hpp"

namespace cumatrix::triage {

/// Puts what the search found into names and versions.
void write_answer(const Found& found, const Stacks& stacks, Bisection& answer);

/// Names the packages that come with a culprit, and that the search does not know.
void remark_on_companions(const Found& found, const Stacks& stacks, Bisection& answer);

/// "numpy 2.5.1, six 1.16 and 3 more": what `point` has that the good plan has not.
std::string title_of(const Point& point, const Stacks& stacks);

}  // namespace cumatrix::triage
