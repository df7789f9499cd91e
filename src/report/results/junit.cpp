#include <fmt/format.h>

#include "cumatrix/base/junit.hpp"
#include "cumatrix/base/text.hpp"
#include "report/cell_text.hpp"
#include "report/results/formats.hpp"
#include "report/results/insights.hpp"

// A case fails here only if it fails the report; what the rules excuse is shown as skipped.
namespace cumatrix::report {
namespace {

using junit::Mark;

void add_step(junit::Suite& suite, const StepResult& step) {
  const auto group = suite.name + '/' + step.id;
  const auto failure = step.allowed.empty() ? Mark::failure : Mark::skipped;
  for (const auto& check : step.checks) {
    const bool excused = !check.is_bad() || step.expectation_of(check) != nullptr;
    const auto mark = check.outcome == CheckOutcome::passed ? Mark::passed
                      : excused                             ? Mark::skipped
                                                            : failure;
    suite.cases.push_back({group, check.name(), check.seconds, mark,
                           check.reason + (check.replay.empty() ? "" : "\nreplay: " + check.replay)});
  }
  for (const auto& test : step.tests) {
    const auto mark = test.outcome == TestOutcome::passed   ? Mark::passed
                      : test.outcome == TestOutcome::failed ? failure
                                                            : Mark::skipped;
    suite.cases.push_back({group, test.name, test.seconds, mark, test.message});
  }
}

void add_warnings(junit::Suite& suite, const std::vector<Finding>& warnings) {
  for (const auto& warning : warnings)
    suite.cases.push_back({suite.name, "warning: " + warning.kind, 0, Mark::skipped, describe(warning)});
}

Mark mark_of(const Report& report, Outcome outcome) {
  if (outcome == Outcome::allowed || outcome == Outcome::waived || outcome == Outcome::installed)
    return Mark::skipped;
  const auto code = report.exit_code_of(outcome);
  return code == ExitCode::ok ? Mark::passed : code == ExitCode::no ? Mark::failure : Mark::error;
}

}  // namespace

std::string report_junit(const Report& report) {
  std::vector<junit::Suite> suites;
  const auto few = few_tests(report);
  for (const auto& judged : report.cells) {
    const auto& id = judged.cell.id;
    auto& suite = suites.emplace_back(junit::Suite{id});
    suite.cases.push_back(
        {id, "cell", 0, mark_of(report, judged.outcome),
         fmt::format("{}: {}", to_string(judged.outcome), join(reasons_of(report, judged), "\n"))});
    add_warnings(suite, warnings_of(judged, few));
    const auto* result = judged.result();
    if (result == nullptr) continue;
    suite.seconds = result->seconds;
    for (const auto& step : result->steps) add_step(suite, step);
  }
  junit::Suite suite{"report"};
  for (const auto& stray : report.strays)
    suite.cases.push_back({"report", stray.path, 0, Mark::failure, stray.reasons.front()});
  for (const auto& problem : report.plan.problems)
    suite.cases.push_back({"report", std::string(problem.kind), 0, Mark::failure, describe(problem)});
  for (const auto& unknown : report.plan.unknowns)
    suite.cases.push_back({"report", std::string(unknown.kind), 0, Mark::error, describe(unknown)});
  if (report.tested_nothing())
    suite.cases.push_back({"report", "tested", 0, Mark::failure, k_nothing_tested});
  add_warnings(suite, report.plan.warnings);
  if (!suite.cases.empty()) suites.push_back(std::move(suite));
  return junit::to_xml(report.plan.partial ? "cumatrix (partial)" : "cumatrix", suites);
}

}  // namespace cumatrix::report
