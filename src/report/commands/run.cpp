#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/report/emit.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {
namespace {

template <class Items, class Outcome>
std::size_t count_with(const Items& items, Outcome outcome) {
  return std::count_if(items.begin(), items.end(), [&](const auto& item) { return item.outcome == outcome; });
}

std::string time_in_words(double seconds) {
  return format_duration(std::chrono::duration<double>(seconds));
}

std::string indented(const std::string& text, const std::string& margin) {
  return text.empty() ? "" : margin + replace_all(text, "\n", "\n" + margin) + "\n";
}

std::string step_summary(const StepResult& step, bool with_reason) {
  std::string text = fmt::format("  {}: {}", step.id, to_string(step.outcome));
  if (step.outcome == StepOutcome::not_run) return text + "\n";
  text += " in " + time_in_words(step.seconds);
  if (!step.checks.empty()) {
    text += fmt::format("; {} passed, {} not applicable",
                        count_of(count_with(step.checks, CheckOutcome::passed), "check"),
                        count_with(step.checks, CheckOutcome::not_applicable));
  }
  if (!step.tests.empty()) {
    text +=
        fmt::format("; {} passed, {} skipped", count_of(count_with(step.tests, TestOutcome::passed), "test"),
                    count_with(step.tests, TestOutcome::skipped));
    if (const auto xfailed = count_with(step.tests, TestOutcome::xfailed))
      text += fmt::format(", {} xfailed", xfailed);
  }
  text += "\n";
  if (with_reason) text += indented(step.reason, "    ");
  if (!step.allowed.empty()) text += indented("allowed to fail: " + step.allowed, "    ");
  for (const auto& expected : step.expected_failures) {
    text += indented(fmt::format("{} ({}) {}: {}", expected.id, to_string(expected.route),
                                 expected.passed ? "passed, but is expected to fail" : "failed as expected",
                                 expected.reason),
                     "    ");
  }
  for (const auto& [name, version] : step.unplanned) {
    text += fmt::format("    unplanned: {} {}\n", name, version.empty() ? "removed" : version);
  }
  return text;
}

std::string result_summary(const Result& result) {
  std::string text =
      fmt::format("{}: {} in {}\n", result.cell, to_string(result.outcome), time_in_words(result.seconds));
  if (!result.only_step.empty())
    text.insert(result.cell.size(), fmt::format(", step {} alone (no pass for the cell)", result.only_step));
  if (result.stand_in) text += fmt::format("  {} stood in for the cell's own GPU\n", result.stand_in->gpu);
  const bool ran_to_the_end =
      count_with(result.steps, StepOutcome::not_run) + count_with(result.steps, StepOutcome::cancelled) == 0;
  if (!ran_to_the_end || std::ranges::all_of(result.steps, is_good, &StepResult::outcome))
    text += indented(result.reason, "  ");
  for (const auto& step : result.steps)
    text += step_summary(step, step.reason != result.reason || ran_to_the_end);
  for (const auto& warning : result.warnings)
    text += indented("warning: " + replace_all(warning.message, "\n", "\n  "), "  ");
  return text;
}

}  // namespace

void emit_results(const std::vector<Result>& results, const Output& output) {
  const bool as_json = output.format == Format::json;
  std::vector<std::string> parts;
  for (const auto& result : results)
    parts.push_back(as_json ? result_to_json(result) : result_summary(result));
  deliver(output, as_json ? "{\"schema\": 1, \"results\": [\n" + join(parts, ",") + "]}\n" : join(parts, ""));
}

}  // namespace cumatrix::report
