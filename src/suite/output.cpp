#include "suite/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "cumatrix/base/junit.hpp"
#include "cumatrix/base/text.hpp"
#include "suite/driver.hpp"

namespace cumatrix::suite {
namespace {

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::size_t count_with(const SuiteReport& report, CheckOutcome outcome) {
  return std::count_if(report.checks.begin(), report.checks.end(),
                       [&](const CheckResult& check) { return check.outcome == outcome; });
}

std::string heading_of(const SuiteReport& report) {
  const Machine& machine = *report.machine;
  std::string text =
      fmt::format("{} (sm_{}), driver {}{}for CUDA {}, seed {}\n", machine.gpu, machine.sm, machine.driver,
                  machine.driver.empty() ? "" : " ", cuda_version_text(machine.driver_cuda), report.seed);
  for (const auto& [name, path] : report.libraries) text += fmt::format("{}: {}\n", name, path);
  return text;
}

std::string check_rows(const std::vector<CheckResult>& checks) {
  constexpr std::array k_marks{"ok", "FAILED", "SKIPPED", "n/a"};
  constexpr const char* k_row = "{:<24} {:<8} {:<8} {:<8} {:>11} {:>8}\n";
  std::string text = fmt::format(k_row, "check", "driver", "embedded", "nvrtc", "cases", "seconds");
  for (auto check = checks.begin(); check != checks.end();) {
    const std::string& id = check->id;
    std::map<Route, std::string> marks;
    std::uint64_t cases = 0;
    double seconds = 0;
    for (; check != checks.end() && check->id == id; ++check) {
      marks[check->route] = k_marks.at(static_cast<std::size_t>(check->outcome));
      cases += check->cases;
      seconds += check->seconds;
    }
    text += fmt::format(k_row, id, marks[Route::driver], marks[Route::embedded], marks[Route::nvrtc],
                        cases ? with_commas(cases) : "", fmt::format("{:.2f}", seconds));
  }
  return text;
}

std::string figure_rows(const std::vector<CheckResult>& checks) {
  std::string text;
  for (const CheckResult& check : checks) {
    for (const Figure& figure : check.figures) {
      const std::string value = figure.value >= 1000 ? with_commas(static_cast<std::uint64_t>(figure.value))
                                                     : fmt::format("{:.3g}", figure.value);
      text += fmt::format("{} ({}): {} {} {}\n", check.id, to_string(check.route), figure.name, value,
                          figure.unit);
    }
  }
  return text;
}

/// Each reason once, with the checks that it excuses.
std::string excuse_rows(const std::vector<CheckResult>& checks) {
  std::map<std::string, std::vector<std::string>> excused;
  for (const CheckResult& check : checks) {
    if (check.outcome != CheckOutcome::not_applicable) continue;
    std::vector<std::string>& ids = excused[check.reason];
    if (ids.empty() || ids.back() != check.id) ids.push_back(check.id);
  }
  std::string text;
  for (const auto& [reason, ids] : excused) {
    text += fmt::format("n/a: {}: {}\n", ids.size() > 3 ? count_of(ids.size(), "check") : list_in_words(ids),
                        reason);
  }
  return text;
}

std::string details_of(const CheckResult& check) {
  return check.replay.empty() ? check.reason : fmt::format("{}\nreplay: {}", check.reason, check.replay);
}

std::string verdict_of(const SuiteReport& report) {
  if (!report.bad_runner.empty()) return fmt::format("bad runner: {}\n", report.bad_runner);
  std::uint64_t tma_cases = 0;
  for (const CheckResult& check : report.checks) {
    if (check.id == "tma.sweep" && check.outcome == CheckOutcome::passed) tma_cases += check.cases;
  }
  return fmt::format("{} passed, {} failed, {} skipped, {} not applicable; {} random TMA cases; {:.2f} s\n",
                     count_with(report, CheckOutcome::passed), count_with(report, CheckOutcome::failed),
                     count_with(report, CheckOutcome::skipped),
                     count_with(report, CheckOutcome::not_applicable), with_commas(tma_cases),
                     report.seconds);
}

}  // namespace

std::string render_table(const SuiteReport& report) {
  std::vector<std::string> parts;
  if (report.machine) parts.push_back(heading_of(report));
  if (!report.checks.empty()) parts.push_back(check_rows(report.checks));
  parts.push_back(figure_rows(report.checks));
  parts.push_back(excuse_rows(report.checks));
  for (const CheckResult& check : report.checks) {
    if (!check.is_bad()) continue;
    parts.push_back(fmt::format("{} ({}) {}:\n  {}\n", check.id, to_string(check.route),
                                to_string(check.outcome), replace_all(details_of(check), "\n", "\n  ")));
  }
  parts.push_back(verdict_of(report));
  std::erase(parts, "");
  return join(parts, "\n");
}

std::string render_junit(const SuiteReport& report) {
  using enum junit::Mark;
  junit::Suite suite{"cumatrix-suite", report.seconds};
  if (!report.bad_runner.empty()) suite.cases.push_back({"machine", "runner", 0, error, report.bad_runner});
  for (const CheckResult& check : report.checks) {
    const auto mark = check.outcome == CheckOutcome::passed ? passed : check.is_bad() ? failure : skipped;
    suite.cases.push_back(
        {std::string(to_string(check.route)), check.id, check.seconds, mark, details_of(check)});
  }
  return junit::to_xml(suite);
}

}  // namespace cumatrix::suite
