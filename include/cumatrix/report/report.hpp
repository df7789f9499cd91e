#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/judge/report.hpp"
#include "cumatrix/report/output.hpp"

namespace cumatrix::report {

using judge::JudgedAttempt, judge::JudgedCell, judge::Outcome, judge::Report;

/// Every result.json under the folders, at any depth. A folder that is absent holds none.
std::vector<judge::ResultFile> read_results(const std::vector<std::string>& folders);

inline const Formats k_report_formats{Format::table, Format::markdown, Format::junit, Format::json,
                                      Format::html};
std::string write_report(const Report& report, Format format, bool colour = false);

struct ReportRequest {
  std::vector<std::string> plans;
  std::vector<std::string> folders;
  bool accept_stand_ins = false;
  Output output;
};

/// Reads, judges, writes, and publishes to GitHub Actions.
ExitCode make_report(const ReportRequest& request);

}  // namespace cumatrix::report
