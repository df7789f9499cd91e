#include "triage/symptom.hpp"

#include <algorithm>
#include <cctype>

#include "cumatrix/base/text.hpp"

namespace cumatrix::triage {
namespace {

bool has_failed(const StepResult& step) {
  return step.outcome == StepOutcome::failed || step.outcome == StepOutcome::timed_out;
}

bool failed_to_install(const StepResult& step) {
  return std::ranges::count(step.faults, StepFault::Kind::install, &StepFault::kind) > 0;
}

/// For pytest's -k; empty unless each of a few tests is plainly a function's.
std::string keywords_for(const std::set<std::string>& tests) {
  constexpr std::size_t k_most = 50;
  std::set<std::string> functions;
  for (const auto& test : tests) {
    const auto path = test.substr(0, test.find('['));
    const auto colons = path.rfind("::");
    const auto name = colons == std::string::npos ? "" : path.substr(colons + 2);
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (!name.starts_with("test") || !std::ranges::all_of(name, is_plain)) return {};
    functions.insert(name);
  }
  return functions.size() > k_most ? "" : join({functions.begin(), functions.end()}, " or ");
}

}  // namespace

std::optional<Symptom> Symptom::of(const Result& result, const std::string& step) {
  const auto found = std::ranges::find_if(result.steps, [&](const StepResult& one) {
    return has_failed(one) && (step.empty() ? one.allowed.empty() : one.id == step);
  });
  if (found == result.steps.end()) return std::nullopt;
  Symptom symptom{.step = found->id, .install = failed_to_install(*found), .command = !found->faults.empty()};
  for (const auto& test : found->tests) {
    if (test.outcome == TestOutcome::failed) symptom.tests.insert(test.name);
  }
  for (const auto& check : found->checks) {
    if (check.is_bad() && !found->expectation_of(check)) symptom.checks.insert(check.name());
  }
  symptom.command |= !symptom.tests.empty() || symptom.checks.empty();
  symptom.others_pass = found->tests.size() > symptom.tests.size();
  return symptom;
}

Trial Symptom::shown_by(const Result& result) const {
  const auto found = std::ranges::find(result.steps, step, &StepResult::id);
  if (std::any_of(result.steps.begin(), found, failed_to_install)) return Trial::untestable;
  if (found->outcome == StepOutcome::passed) return Trial::passes;
  if (!has_failed(*found)) return Trial::untestable;
  if (failed_to_install(*found)) return install ? Trial::fails : Trial::untestable;
  if (install) return Trial::passes;
  if (tests.empty() && checks.empty()) return Trial::fails;
  bool seen = false;
  for (const auto& test : found->tests) {
    if (!tests.contains(test.name)) continue;
    if (test.outcome == TestOutcome::failed) return Trial::fails;
    seen = true;
  }
  for (const auto& check : found->checks) {
    if (!checks.contains(check.name())) continue;
    if (check.is_bad()) return Trial::fails;
    seen = true;
  }
  return seen ? Trial::passes : Trial::untestable;
}

void Symptom::narrow(Step& planned) const {
  if (checks.empty() && !trim(planned.run).empty()) planned.suite = false;
  if (!command) {
    planned.run.clear();
    planned.junit.clear();
  }
  const auto keywords = others_pass ? keywords_for(tests) : "";
  if (keywords.empty()) return;
  const auto* given = find_value(planned.env, "PYTEST_ADDOPTS");
  set_value(planned.env, "PYTEST_ADDOPTS", (given ? *given + " " : "") + "-k '" + keywords + "'");
}

}  // namespace cumatrix::triage
