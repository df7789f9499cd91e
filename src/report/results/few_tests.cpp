#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "report/results/insights.hpp"

namespace cumatrix::report {
namespace {

std::size_t tests_that_ran(const StepResult& step) {
  return std::ranges::count_if(step.tests,
                               [](const TestCase& test) { return test.outcome != TestOutcome::skipped; });
}

/// Calls `visit` with each step that passed, and has a command.
void for_each_passed_command(const Report& report, const auto& visit) {
  for (const auto& judged : report.cells) {
    if (!judged.result()) continue;
    for (const auto& step : judged.result()->steps) {
      const auto planned = std::ranges::find(judged.cell.steps, step.id, &Step::id);
      if (step.outcome == StepOutcome::passed && planned != judged.cell.steps.end() && !planned->run.empty())
        visit(judged.cell, step);
    }
  }
}

}  // namespace

std::map<std::string, std::vector<Finding>> few_tests(const Report& report) {
  std::map<std::string, std::vector<std::size_t>> by_step;
  for_each_passed_command(
      report, [&](const Cell&, const StepResult& step) { by_step[step.id].push_back(tests_that_ran(step)); });
  for (auto& entry : by_step) std::ranges::sort(entry.second);
  std::map<std::string, std::vector<Finding>> found;
  for_each_passed_command(report, [&](const Cell& cell, const StepResult& step) {
    // For a cell that is below it, this is the median of the others.
    const auto& counts = by_step[step.id];
    const auto usual = counts[std::min((counts.size() + 1) / 2, counts.size() - 1)];
    const auto ran = tests_that_ran(step);
    if (2 * ran >= usual) return;
    found[cell.id].push_back(
        {.kind = "few-tests",
         .message = fmt::format("{} ran {} in step {}, under half of the {} that other cells ran", cell.id,
                                count_of(ran, "test"), step.id, usual)});
  });
  return found;
}

}  // namespace cumatrix::report
