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

struct Seen {
  std::set<std::string> passed, failed;
  bool any = false;
};

/// What became of the symptom's tests and checks.
Seen seen_in(const StepResult& step, const Symptom& symptom) {
  Seen seen;
  const auto note = [&](const std::string& name, bool passed, bool failed) {
    seen.any = true;
    if (passed) seen.passed.insert(name);
    if (failed) seen.failed.insert(name);
  };
  for (const auto& test : step.tests) {
    if (symptom.tests.contains(test.name))
      note(test.name, test.outcome == TestOutcome::passed, test.outcome == TestOutcome::failed);
  }
  for (const auto& check : step.checks) {
    if (symptom.checks.contains(check.name()))
      note(check.name(), check.outcome == CheckOutcome::passed, check.is_bad());
  }
  for (const auto& name : seen.failed) seen.passed.erase(name);
  return seen;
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
  const auto seen = seen_in(*found, *this);
  const auto pass = std::ranges::includes(seen.passed, must_pass) ? Trial::passes : Trial::untestable;
  if (is_good(found->outcome)) return pass;
  if (!has_failed(*found)) return Trial::untestable;
  if (failed_to_install(*found)) return install ? Trial::fails : Trial::untestable;
  if (install) return Trial::passes;
  if ((tests.empty() && checks.empty()) || !seen.failed.empty()) return Trial::fails;
  return seen.any ? pass : Trial::untestable;
}

std::vector<std::string> Symptom::compare_with_good(const Result& result) {
  const auto seen = seen_in(*std::ranges::find(result.steps, step, &StepResult::id), *this);
  must_pass = seen.passed;
  if (seen.passed.empty()) return {};
  for (const auto& name : seen.failed) {
    tests.erase(name);
    checks.erase(name);
  }
  return {seen.failed.begin(), seen.failed.end()};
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
