#pragma once

#include <string>
#include <vector>

#include "cumatrix/report/emit.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

Document document_of(const Report& report);

/// "passed", "failed" or "unknown".
std::string_view verdict_of(const Report& report);
/// Why the cell has its outcome; empty for a plain pass.
std::vector<std::string> reasons_of(const Report& report, const JudgedCell& judged);
/// Runs the cell again.
std::string replay_of(const JudgedCell& judged);
/// "120 passed, 3 skipped".
std::string tally_tests(const std::vector<TestCase>& tests);

std::string report_json(const Report& report);
std::string report_junit(const Report& report);
std::string report_page(const Report& report);

}  // namespace cumatrix::report
