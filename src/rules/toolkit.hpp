#pragma once

#include "cumatrix/rules/facts.hpp"

namespace cumatrix::rules {

/// Nothing unless the row has LOCAL_CTK and a rule applies.
std::optional<ToolkitParts> toolkit_for(Facts& facts, const Rules& rules);
std::optional<Sanitizer> sanitizer_for(Facts& facts, const Rules& rules, const StepRule& step);

}  // namespace cumatrix::rules
