#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/report/emit.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {

constexpr const char* k_nothing_tested = "nothing was tested: each cell is waived, or only installs";

Document document_of(const Report& report);

/// "passed", "failed" or "unknown".
std::string_view verdict_of(const Report& report);
/// Why the cell has its outcome; empty for a plain pass.
std::vector<std::string> reasons_of(const Report& report, const JudgedCell& judged);
/// Those of its plan, those of its result, and then its own among `few_tests`.
std::vector<Finding> warnings_of(const JudgedCell& judged,
                                 const std::map<std::string, std::vector<Finding>>& few_tests);
/// Runs the cell again.
std::string replay_of(const JudgedCell& judged);
/// "120 passed, 3 skipped".
std::string tally_tests(const std::vector<TestCase>& tests);

std::string report_json(const Report& report);
std::string report_junit(const Report& report);
std::string report_page(const Report& report);

}  // namespace cumatrix::report
