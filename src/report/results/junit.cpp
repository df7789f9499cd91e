#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "report/attempt.hpp"
#include "report/cell_text.hpp"
#include "report/results/formats.hpp"

// A case fails here only if it fails the report; what the rules excuse is shown as skipped.
namespace cumatrix::report {
namespace {

std::string xml_text(std::string_view text) {
  auto result = printable(text);
  for (const auto& [from, to] : {std::pair{"&", "&amp;"},
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\"", "&quot;"},
                                 {"\n", "&#10;"},
                                 {"\xEF\xBF\xBE", "?"},
                                 {"\xEF\xBF\xBF", "?"}}) {
    result = replace_all(result, from, to);
  }
  return result;
}

struct JunitCounts {
  int tests = 0;
  int failures = 0;
  int errors = 0;
  int skipped = 0;

  void add(std::string_view element) {
    ++tests;
    failures += element == "failure" ? 1 : 0;
    errors += element == "error" ? 1 : 0;
    skipped += element == "skipped" ? 1 : 0;
  }
  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures, errors,
                       skipped);
  }
};

class JunitWriter {
public:
  /// `element` is "failure", "error", "skipped", or empty for a pass.
  void add_case(std::string_view group, std::string_view name, double seconds, std::string_view element,
                std::string_view text) {
    m_all.add(element);
    m_suite.add(element);
    m_cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", xml_text(group),
                           xml_text(name), seconds);
    m_cases += element.empty() ? "/>\n"
                               : fmt::format("><{0} message=\"{1}\">{2}</{0}></testcase>\n", element,
                                             xml_text(text.substr(0, text.find('\n'))), xml_text(text));
  }

  /// Makes a suite of the cases added since the last one, if there are any.
  void end_suite(std::string_view name, double seconds) {
    if (m_cases.empty()) return;
    m_suites += fmt::format("  <testsuite name=\"{}\" {} time=\"{:.3f}\">\n{}  </testsuite>\n",
                            xml_text(name), m_suite.attributes(), seconds, m_cases);
    m_cases.clear();
    m_suite = {};
  }

  std::string finish(std::string_view name) const {
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n{}</testsuites>\n", name,
        m_all.attributes(), m_suites);
  }

private:
  JunitCounts m_all;
  JunitCounts m_suite;
  std::string m_cases;
  std::string m_suites;
};

void add_step(JunitWriter& writer, const std::string& cell, const StepResult& step) {
  const auto group = cell + '/' + step.id;
  const std::string_view failure = step.allowed.empty() ? "failure" : "skipped";
  for (const auto& check : step.checks) {
    const bool excused = !check.is_bad() || step.expectation_of(check) != nullptr;
    const auto element = check.outcome == CheckOutcome::passed ? "" : excused ? "skipped" : failure;
    writer.add_case(group, name_of(check), check.seconds, element,
                    check.reason + (check.replay.empty() ? "" : "\nreplay: " + check.replay));
  }
  for (const auto& test : step.tests) {
    const auto element = test.outcome == TestOutcome::passed   ? ""
                         : test.outcome == TestOutcome::failed ? failure
                                                               : "skipped";
    writer.add_case(group, test.name, test.seconds, element, test.message);
  }
}

std::string_view element_of(const Report& report, Outcome outcome) {
  if (outcome == Outcome::allowed || outcome == Outcome::waived) return "skipped";
  const auto code = report.exit_code_of(outcome);
  return code == ExitCode::ok ? "" : code == ExitCode::no ? "failure" : "error";
}

}  // namespace

std::string report_junit(const Report& report) {
  JunitWriter writer;
  for (const auto& judged : report.cells) {
    const auto& id = judged.cell.id;
    writer.add_case(id, "cell", 0, element_of(report, judged.outcome),
                    fmt::format("{}: {}", to_string(judged.outcome), join(reasons_of(report, judged), "\n")));
    const auto* result = judged.result();
    if (result != nullptr) {
      for (const auto& step : result->steps) add_step(writer, id, step);
    }
    writer.end_suite(id, result != nullptr ? result->seconds : 0);
  }
  for (const auto& stray : report.strays)
    writer.add_case("report", stray.path, 0, "failure", stray.reasons.front());
  for (const auto& problem : report.plan.problems)
    writer.add_case("report", problem.kind, 0, "failure", describe(problem));
  for (const auto& unknown : report.plan.unknowns)
    writer.add_case("report", unknown.kind, 0, "error", describe(unknown));
  writer.end_suite("report", 0);
  return writer.finish(report.plan.partial ? "cumatrix (partial)" : "cumatrix");
}

}  // namespace cumatrix::report
