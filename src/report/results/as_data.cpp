#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/run_record.hpp"
#include "report/bisection.hpp"
#include "report/cell_text.hpp"
#include "report/forms/page.hpp"
#include "report/results/formats.hpp"
#include "report/results/insights.hpp"
#include "report/results/triage.hpp"

// The report as data: for scripts, and for the page.
namespace cumatrix::report {
namespace {

Json never_run_json(const std::vector<NeverRun>& all) {
  auto json = Json::array();
  for (const auto& [name, cells, reason] : all)
    json.push_back({{"name", name}, {"cells", cells}, {"reason", reason}});
  return json;
}

Json durations_json(const Durations& durations) {
  auto json = Json::object();
  for (const auto& [name, seconds] : durations) json[name] = seconds;
  return json;
}

Json attempts_json(const std::vector<JudgedAttempt>& attempts) {
  auto json = Json::array();
  for (const auto& attempt : attempts) {
    json.push_back({{"attempt", attempt.number},
                    {"file", attempt.path},
                    {"outcome", to_string(attempt.outcome)},
                    {"seconds", attempt.result ? attempt.result->seconds : 0.0},
                    {"reasons", attempt.reasons},
                    {"remarks", attempt.remarks}});
  }
  return json;
}

Json warnings_json(const std::vector<Finding>& warnings) {
  auto json = Json::array();
  for (const auto& warning : warnings)
    json.push_back({{"kind", warning.kind}, {"message", describe(warning)}});
  return json;
}

Json marked(std::string_view text, std::string_view tone) {
  return {{"text", text}, {"tone", tone}};
}

std::string page_time(double seconds) {
  return format_duration(std::chrono::duration<double>(seconds));
}

Json page_check(const StepResult& step, const CheckResult& check) {
  std::vector<std::string> details;
  if (!check.reason.empty()) details.push_back(printable(check.reason));
  if (check.cases > 0) details.push_back(count_of(check.cases, "case"));
  for (const auto& figure : check.figures)
    details.push_back(fmt::format("{}: {:.5g} {}", figure.name, figure.value, figure.unit));
  auto outcome = marked(to_string(check.outcome), check.is_bad() ? "bad" : "good");
  if (check.outcome == CheckOutcome::not_applicable) outcome = marked("n/a", "plain");
  if (check.is_bad() && step.expectation_of(check) != nullptr) outcome = marked("expected", "warning");
  return Json::array({check.id, to_string(check.route), outcome, join(details, "\n")});
}

std::string cause_found_for(const Report& report, const JudgedCell& judged) {
  const auto found = std::ranges::find(report.causes, judged.cell.id, &Bisection::cell);
  return found == report.causes.end() ? "" : note_of(*found).title;
}

void add_to_page(Json& cell, const Result& result) {
  if (result.machine) {
    cell["machine"] =
        result.machine->gpu + (result.machine->driver.empty() ? "" : ", driver " + result.machine->driver);
  }
  if (const auto named = machine_of(result); !named.empty()) cell["machine"] = named;
  for (const auto& step : result.steps) {
    const auto* tone = step.outcome == StepOutcome::passed      ? "good"
                       : step.outcome == StepOutcome::installed ? "plain"
                       : step.allowed.empty()                   ? "bad"
                                                                : "warning";
    cell["steps"].push_back(Json::array(
        {step.id, marked(to_string(step.outcome), tone), page_time(step.seconds), tally_tests(step.tests)}));
    auto checks = step.checks;
    std::stable_partition(checks.begin(), checks.end(),
                          [](const CheckResult& check) { return check.is_bad(); });
    for (const auto& check : checks) {
      cell["checks"].push_back(page_check(step, check));
      if (!check.replay.empty() && cell["commands"].size() < 4) cell["commands"].push_back(check.replay);
    }
    for (const auto& library : step.libraries) {
      cell["libraries"].push_back(
          Json::array({library.name, library.version, library.loaded_by, library.path}));
    }
    for (const auto& [name, version] : step.unplanned) {
      cell["packages"].push_back(
          Json::array({name, version.empty() ? "(removed)" : version, "unplanned", "step " + step.id}));
    }
  }
}

}  // namespace

std::string report_json(const Report& report) {
  auto counts = Json::object();
  const auto few = few_tests(report);
  auto cells = Json::array();
  for (const auto& judged : report.cells) {
    const std::string outcome(to_string(judged.outcome));
    counts[outcome] = counts.value(outcome, 0) + 1;
    cells.push_back({{"id", judged.cell.id},
                     {"name", judged.cell.name},
                     {"outcome", outcome},
                     {"ok", report.exit_code_of(judged.outcome) == ExitCode::ok},
                     {"flaky", judged.is_flaky()},
                     {"reasons", reasons_of(report, judged)},
                     {"warnings", warnings_json(warnings_of(judged, few))},
                     {"replay", judged.cell.is(Status::ready) ? replay_of(judged) : ""},
                     {"attempts", attempts_json(judged.attempts)}});
    if (judged.outcome == Outcome::failed) cells.back()["reproduce"] = reproduction_of(judged);
    if (judged.result()) cells.back()["tested"] = Tested::of(judged.cell, *judged.result()).to_json();
    if (const auto cause = cause_found_for(report, judged); !cause.empty()) cells.back()["cause"] = cause;
  }
  auto unplanned = Json::array();
  for (const auto& [step, package, version, count] : unplanned_additions(report)) {
    unplanned.push_back({{"step", step}, {"package", package}, {"version", version}, {"cells", count}});
  }
  std::vector<std::string> problems;
  for (const auto& note : release_notes(report.plan)) {
    if (note.tone == Tone::bad) problems.push_back(note.title);
  }
  if (report.tested_nothing()) problems.emplace_back(k_nothing_tested);
  const auto time = time_spent(report);
  const Json seconds = {{"total", time.total},
                        {"by_part", durations_json(time.by_part)},
                        {"by_gpu", durations_json(time.by_gpu)}};
  const Json json = {{"schema", 1},
                     {"verdict", verdict_of(report)},
                     {"partial", report.plan.partial},
                     {"counts", counts},
                     {"shared", shared_by_failures(report)},
                     {"problems", problems},
                     {"warnings", warnings_json(report.plan.warnings)},
                     {"commit", report.plan.revision.commit},
                     {"strays", attempts_json(report.strays)},
                     {"tests_never_run", never_run_json(tests_never_run(report))},
                     {"checks_never_run", never_run_json(checks_never_run(report))},
                     {"unplanned", unplanned},
                     {"seconds", seconds},
                     {"cells", cells}};
  return json::dump(json, 1) + '\n';
}

std::string report_page(const Report& report) {
  auto few = few_tests(report);
  auto cells = Json::array();
  for (const auto& judged : report.cells) {
    auto cell = page_cell(judged.cell, std::string(to_string(judged.outcome)));
    cell["problems"] = Json::array();
    if (const auto reasons = reasons_of(report, judged); !reasons.empty()) {
      cell["problems"].push_back(printable(join(reasons, "\n")));
    }
    for (const auto& warning : few[judged.cell.id]) cell["warnings"].push_back(warning.message);
    if (judged.cell.is(Status::ready)) cell["commands"].push_back(replay_of(judged));
    if (!failing_step(judged).empty()) cell["commands"].push_back(reproduction_of(judged));
    if (const auto cause = cause_found_for(report, judged); !cause.empty())
      cell["problems"].push_back("bisect: " + cause);
    if (const auto* result = judged.result()) {
      for (const auto& remark : judged.attempts.back().remarks) cell["warnings"].push_back(remark);
      for (const auto& warning : result->warnings) cell["warnings"].push_back(warning.message);
      add_to_page(cell, *result);
    }
    cells.push_back(std::move(cell));
  }
  return to_page("report", document_of(report), std::move(cells));
}

}  // namespace cumatrix::report
