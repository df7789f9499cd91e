#include "run/steps/sanitizer_log.hpp"

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::run {
namespace {

/// The count in "ERROR SUMMARY: 3 errors". "LEAK SUMMARY" counts bytes, and its leaks are among the errors.
std::optional<long long> count_in_summary(std::string_view line) {
  for (const std::string_view label : {"ERROR SUMMARY: ", "RACECHECK SUMMARY: "}) {
    const auto at = line.find(label);
    if (at == std::string_view::npos) continue;
    // Large numbers may have the locale's commas.
    const auto numbers = dotted_numbers(replace_all(line.substr(at + label.size()), ",", ""));
    if (!numbers.empty()) return numbers.front();
  }
  return std::nullopt;
}

/// A report is a line that is not indented, and the indented ones below it.
std::vector<std::vector<std::string>> reports_in(const std::vector<std::string>& lines) {
  constexpr std::string_view k_prefix = "========= ";
  std::vector<std::vector<std::string>> reports;
  for (const auto& line : lines) {
    if (!line.starts_with(k_prefix) || line.size() == k_prefix.size()) continue;
    if (line[k_prefix.size()] != ' ' || reports.empty()) reports.emplace_back();
    reports.back().push_back(line.substr(k_prefix.size()));
  }
  std::erase_if(reports, [](const auto& report) {
    const std::string& first = report.front();
    return first == "COMPUTE-SANITIZER" || first == "Target application returned an error" ||
           glob_match("* SUMMARY: *", first);
  });
  return reports;
}

std::string title_of(const std::vector<std::string>& report) {
  std::string title = report.front().substr(0, report.front().find(" at 0x"));
  const auto second = report.size() > 1 ? trim(report[1]) : "";
  if (second.starts_with("at ") || second.starts_with("and ")) title.append(" ").append(second);
  return title;
}

}  // namespace

SanitizerLog SanitizerLog::parse(const std::string& text) {
  SanitizerLog log;
  const auto lines = split(replace_all(text, "\r", ""), '\n');
  // A second summary counts those of the errors that were not printed.
  for (const auto& line : lines) log.errors = std::max(log.errors, count_in_summary(line));
  log.saw_no_cuda = text.find("terminated before first instrumented API call") != std::string::npos;
  for (const auto& report : reports_in(lines)) {
    auto title = title_of(report);
    if (std::ranges::find(log.reports, title, &Report::title) == log.reports.end())
      log.reports.push_back({std::move(title), join(report, "\n")});
  }
  return log;
}

}  // namespace cumatrix::run
