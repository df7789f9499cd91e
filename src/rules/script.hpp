#pragma once

#include "cumatrix/rules/facts.hpp"

namespace cumatrix::rules {

/// Fills in a bash script. The text of the rules, vars included, is bash; a row's or a pin's value is not, so
/// this throws InputError for one that bash would not pass on as it is.
std::string fill_script(Facts& facts, const Rules& rules, const Template& script);

}  // namespace cumatrix::rules
