#pragma once

#include <string>

#include "cumatrix/model/cell.hpp"

namespace cumatrix::rules {

/// "200" or "2.5%"; either takes the place of the default share. Throws InputError.
MinTests parse_min_tests(const std::string& text, const Location& location);

}  // namespace cumatrix::rules
