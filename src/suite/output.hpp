#pragma once

#include <string>

#include "cumatrix/model/suite_report.hpp"

namespace cumatrix::suite {

/// For people: the machine, a row a check, the figures, what went wrong, and a verdict.
std::string render_table(const SuiteReport& report);

/// A test case for each check and route. A bad runner is an error, as against a failure.
std::string render_junit(const SuiteReport& report);

}  // namespace cumatrix::suite
