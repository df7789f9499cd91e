#include "cumatrix/model/result.hpp"

#include <algorithm>

#include "cumatrix/model/suite_report_json.hpp"

namespace cumatrix::json {
namespace {

constexpr int k_result_schema = 1;

template <class Enum>
std::string_view outcome_name(const EnumNames<Enum>& all, Enum value) {
  return std::find_if(all.begin(), all.end(), [&](const auto& name) { return name.first == value; })->second;
}

}  // namespace

EnumNames<RunOutcome> names(Of<RunOutcome>) {
  return {{RunOutcome::passed, "passed"},         {RunOutcome::allowed, "allowed-failure"},
          {RunOutcome::failed, "failed"},         {RunOutcome::stale_plan, "stale-plan"},
          {RunOutcome::bad_runner, "bad-runner"}, {RunOutcome::unknown, "unknown"},
          {RunOutcome::cancelled, "cancelled"},   {RunOutcome::unfinished, "unfinished"},
          {RunOutcome::installed, "installed"}};
}

EnumNames<StepOutcome> names(Of<StepOutcome>) {
  return {{StepOutcome::passed, "passed"},       {StepOutcome::installed, "installed"},
          {StepOutcome::failed, "failed"},       {StepOutcome::timed_out, "timed-out"},
          {StepOutcome::cancelled, "cancelled"}, {StepOutcome::not_run, "not-run"}};
}

EnumNames<TestOutcome> names(Of<TestOutcome>) {
  return {{TestOutcome::passed, "passed"},
          {TestOutcome::failed, "failed"},
          {TestOutcome::skipped, "skipped"},
          {TestOutcome::xfailed, "xfailed"}};
}

EnumNames<StepFault::Kind> names(Of<StepFault::Kind>) {
  using enum StepFault::Kind;
  return {{install, "install"},         {command, "command"},
          {time_limit, "time-limit"},   {junit, "junit"},
          {foreign_import, "import"},   {halt, "halt"},
          {not_started, "not-started"}, {full_disk, "full-disk"}};
}

void fields(Fields& f, StepFault& fault) {
  f.always("kind", fault.kind);
  f.always("text", fault.text);
}

void fields(Fields& f, TestCase& test) {
  f.always("name", test.name);
  f.always("outcome", test.outcome);
  f.if_set("message", test.message);
  f.if_set("seconds", test.seconds);
}

void fields(Fields& f, ExpectedFailure& expected) {
  f.always("id", expected.id);
  f.always("route", expected.route);
  f.always("reason", expected.reason);
  f.always("passed", expected.passed);
}

void fields(Fields& f, LoadedLibrary& library) {
  f.always("name", library.name);
  f.always("path", library.path);
  f.if_set("version", library.version);
  f.if_set("origin", library.origin);
  f.if_set("loaded_by", library.loaded_by);
}

void fields(Fields& f, StepResult& step) {
  f.always("id", step.id);
  f.always("outcome", step.outcome);
  f.if_set("reason", step.reason);
  f.if_set("allowed", step.allowed);
  f.if_set("seconds", step.seconds);
  f.if_set("install_seconds", step.install_seconds);
  f.if_set("suite_seconds", step.suite_seconds);
  f.if_set("output", step.output);
  f.if_set("unplanned", step.unplanned);
  f.if_set("changed", step.changed);
  f.if_set("faults", step.faults);
  f.if_set("checks", step.checks);
  f.if_set("expected_failures", step.expected_failures);
  f.if_set("libraries", step.libraries);
  f.if_set("sanitizer", step.sanitizer);
  f.if_set("tests", step.tests);
  f.if_set("ran_pytest", step.ran_pytest);
  f.if_set("imported", step.imported);
  f.if_set("unwatched", step.unwatched);
}

void fields(Fields& f, OddValue& crash) {
  f.always("variable", crash.variable);
  f.always("value", crash.value);
  f.always("error", crash.error);
}

void fields(Fields& f, ImportTrial& trial) {
  f.always("package", trial.package);
  f.if_set("stopped", trial.stopped);
  f.if_set("needs_torch", trial.needs_torch);
  f.if_set("module", trial.module);
  f.if_set("error", trial.error);
  f.if_set("missing", trial.missing);
  f.if_set("mended", trial.mended);
  f.if_set("providers", trial.providers);
  f.if_set("absent", trial.absent);
  f.if_set("variables", trial.variables);
  f.if_set("crashes", trial.crashes);
  f.if_set("untried", trial.untried);
}

void fields(Fields& f, RunWarning& warning) {
  f.always("kind", warning.kind);
  f.always("message", warning.message);
}

void fields(Fields& f, Result& result) {
  int schema = k_result_schema;
  f.always("schema", schema);
  f.always("cell", result.cell);
  f.always("digest", result.digest);
  if (f.reading()) result.edition = 1;
  f.if_set("edition", result.edition, 1);
  f.always("attempt", result.attempt);
  f.always("outcome", result.outcome);
  f.if_set("reason", result.reason);
  std::string started = format_timestamp(result.started);
  f.always("started", started);
  const auto time = parse_timestamp(started);
  if (!time) throw std::invalid_argument(fmt::format("'{}' is not a time", started));
  if (f.reading()) result.started = *time;
  f.if_set("started_millisecond", result.started_millisecond);
  f.if_set("cumatrix", result.version);
  f.if_set("commit", result.revision.commit);
  f.if_set("tree_changed", result.revision.changed);
  f.always("seconds", result.seconds);
  f.if_set("download_seconds", result.download_seconds);
  f.if_set("machine", result.machine);
  f.if_set("stand_in", result.stand_in);
  f.if_set("python", result.python);
  f.if_set("installer", result.installer);
  f.if_set("toolkit", result.toolkit);
  f.if_set("inherited", result.inherited);
  f.if_set("hashes", result.hashes);
  f.if_set("runner", result.runner);
  f.if_set("host", result.host);
  f.if_set("only_step", result.only_step);
  f.always("installed", result.installed);
  f.always("steps", result.steps);
  f.if_set("import_trials", result.import_trials);
  f.if_set("warnings", result.warnings);
}

}  // namespace cumatrix::json

namespace cumatrix {

std::string_view to_string(RunOutcome outcome) {
  return json::outcome_name(names(json::Of<RunOutcome>{}), outcome);
}

bool is_good(StepOutcome outcome) {
  return outcome == StepOutcome::passed || outcome == StepOutcome::installed;
}

std::string_view to_string(StepOutcome outcome) {
  return json::outcome_name(names(json::Of<StepOutcome>{}), outcome);
}

ExitCode exit_code_of(RunOutcome outcome) {
  if (outcome == RunOutcome::passed || outcome == RunOutcome::installed || outcome == RunOutcome::allowed)
    return ExitCode::ok;
  if (outcome == RunOutcome::failed || outcome == RunOutcome::stale_plan) return ExitCode::no;
  return ExitCode::unknown;
}

const ExpectedFailure* StepResult::expectation_of(const CheckResult& check) const {
  for (const auto& expected : expected_failures) {
    if (expected.id == check.id && expected.route == check.route) return &expected;
  }
  return nullptr;
}

std::string result_to_json(const Result& result) {
  return json::dump(json::write(result), 1) + "\n";
}

Result result_from_json(std::string_view text, const std::string& file) {
  return json::read_document<Result>(text, file, "result", json::k_result_schema);
}

}  // namespace cumatrix
