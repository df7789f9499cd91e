#pragma once

#include <string>
#include <string_view>

namespace cumatrix {

/// PEP 503: lower case, with each run of `-_.` as one `-`. Also for extras and dependency groups.
std::string normalize_name(std::string_view name);

/// PEP 508: letters, digits and `-_.`, beginning and ending with a letter or digit.
bool is_valid_name(std::string_view name);

}  // namespace cumatrix
