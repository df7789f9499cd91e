#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/result.hpp"

namespace cumatrix::run {

/// The cases of a JUnit file, at any depth of suites. Throws InputError, naming `file`.
std::vector<TestCase> parse_junit(std::string_view xml, const std::string& file);

}  // namespace cumatrix::run
