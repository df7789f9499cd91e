#include "report/attempt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/catalogue.hpp"
#include "cumatrix/packaging/version.hpp"
#include "report/cell_text.hpp"

namespace cumatrix::report {
namespace {

/// One thing that went wrong in a step.
struct Fault {
  std::string subject;
  std::string text;
};

std::string indented(std::string_view text) {
  return replace_all(trim(text), "\n", "\n  ");
}

/// Works out a result's verdict from the plan and the evidence in it, a step at a time.
class Examiner {
public:
  Examiner(const Cell& cell, Result result) : m_cell(cell), m_result(std::move(result)) {}

  Attempt examine() && {
    m_attempt.number = m_result.attempt;
    if (const auto outcome = outcome_without_evidence()) {
      m_attempt.outcome = *outcome;
      m_attempt.cause = m_result.reason;
      if (!m_result.reason.empty()) m_attempt.reasons = {m_result.reason};
    } else {
      m_attempt.outcome = Outcome::passed;
      for (const auto& step : m_cell.steps) examine_step(step);
      if (m_attempt.outcome == Outcome::passed) examine_packages();
      take_own_verdict();
      if (m_result.installer.empty() && !m_cell.verdict->packages.empty())
        m_attempt.remarks.emplace_back(
            "it ran in an existing environment, with the planned versions but maybe other files");
    }
    m_attempt.result = std::move(m_result);
    return std::move(m_attempt);
  }

private:
  /// Set when the run ended before it could say anything of the cell.
  std::optional<Outcome> outcome_without_evidence() const {
    switch (m_result.outcome) {
      case RunOutcome::stale_plan: return Outcome::stale_plan;
      case RunOutcome::bad_runner: return Outcome::bad_runner;
      case RunOutcome::unknown: return Outcome::unknown;
      case RunOutcome::cancelled: return Outcome::cancelled;
      case RunOutcome::unfinished: return Outcome::unfinished;
      default: break;
    }
    const auto not_run = [](const StepResult& step) { return step.outcome == StepOutcome::not_run; };
    const bool never_started = std::all_of(m_result.steps.begin(), m_result.steps.end(), not_run);
    if (m_result.outcome == RunOutcome::failed && never_started) return Outcome::failed;
    return std::nullopt;
  }

  /// An exemption holds by the day of the run, so a report gives the same verdict on any later day.
  const Exemption* exemption_for(const std::vector<Exemption>& exemptions, std::string_view subject,
                                 std::string_view route = {}) const {
    const auto day = std::chrono::floor<std::chrono::days>(m_result.started);
    for (const auto& one : exemptions) {
      if (one.covers(subject) && (one.route.empty() || one.route == route) && !one.expired(day)) return &one;
    }
    return nullptr;
  }

  void fail(const std::string& cause, std::string reason) {
    m_attempt.outcome = Outcome::failed;
    m_attempt.cause += cause + '\n';
    m_attempt.reasons.push_back(std::move(reason));
  }

  std::vector<Fault> faults_of_checks(StepResult& step) {
    const auto stack = Stack::promised(m_result.stand_in.value_or(m_cell.declared), m_installed);
    step.checks = hold_to_catalogue(std::move(step.checks), stack);
    step.expected_failures.clear();
    std::vector<Fault> faults;
    for (const auto& check : step.checks) {
      const bool passed = check.outcome == CheckOutcome::passed;
      const auto* expected = exemption_for(m_cell.expected_failures, check.id, to_string(check.route));
      if (expected != nullptr && (passed || check.is_bad())) {
        step.expected_failures.push_back({check.id, check.route, expected->reason, passed});
        m_attempt.remarks.push_back(fmt::format("{} {}: {}", name_of(check),
                                                passed ? "passed, so its rule can go" : "failed as expected",
                                                describe(*expected)));
      } else if (check.is_bad()) {
        const auto* verb = check.outcome == CheckOutcome::failed ? "failed" : "had to run and did not";
        auto text = fmt::format("{} {}: {}", name_of(check), verb, indented(check.reason));
        if (!check.replay.empty()) text += "\n  replay: " + check.replay;
        faults.push_back({check.id, std::move(text)});
      }
    }
    return faults;
  }

  std::vector<Fault> faults_of(const Step& planned, StepResult& step) {
    // The checks of a step whose install failed are absent for that reason, and add nothing to it.
    const bool reached_suite = planned.suite && (step.outcome == StepOutcome::passed || !step.checks.empty());
    auto faults = reached_suite ? faults_of_checks(step) : std::vector<Fault>{};
    for (const auto& test : step.tests) {
      if (test.outcome != TestOutcome::failed) continue;
      faults.push_back({test.name, fmt::format("{} failed: {}", test.name,
                                               test.message.substr(0, test.message.find('\n')))});
    }
    return faults;
  }

  void examine_step(const Step& planned) {
    for (const auto& package : planned.packages) m_installed[package.name] = package.version;
    const auto step = std::find_if(m_result.steps.begin(), m_result.steps.end(),
                                   [&](const StepResult& one) { return one.id == planned.id; });
    if (step == m_result.steps.end()) {
      fail(planned.id, fmt::format("step {} is in the plan but not in the result", planned.id));
      return;
    }
    const auto faults = faults_of(planned, *step);
    step->allowed.clear();
    if (faults.empty() && step->outcome == StepOutcome::passed) return;
    if (step->outcome == StepOutcome::passed) step->outcome = StepOutcome::failed;

    std::string cause = planned.id + ' ' + std::string(to_string(step->outcome));
    for (const auto& fault : faults) cause += ' ' + fault.subject;
    if (faults.empty()) cause += step->reason;
    const auto before = m_attempt.outcome;
    fail(cause, account_of(*step, faults));
    if (const auto* allowed = exemption_for(m_cell.allowed_failures, planned.id)) {
      step->allowed = allowed->reason;
      m_attempt.reasons.back() += "\n  allowed: " + describe(*allowed);
      if (before != Outcome::failed) m_attempt.outcome = Outcome::allowed;
    }
  }

  static std::string account_of(const StepResult& step, const std::vector<Fault>& faults) {
    constexpr std::size_t k_most = 8;
    auto text = fmt::format("step {}: {}", step.id, replace_all(to_string(step.outcome), "-", " "));
    for (const auto& line : split(trim(step.reason), '\n')) {
      // The run lists its checks too, but in less detail.
      const auto names = [&](const Fault& fault) { return line.starts_with(fault.subject + " ("); };
      if (line.ends_with(" more checks") || std::any_of(faults.begin(), faults.end(), names)) continue;
      text += "\n  " + line;
    }
    for (std::size_t i = 0; i < std::min(faults.size(), k_most); ++i)
      text += "\n  " + indented(faults[i].text);
    if (faults.size() > k_most) text += fmt::format("\n  and {} more", faults.size() - k_most);
    const auto output = split(faults.empty() ? trim(step.output) : "", '\n');
    for (auto i = output.size() - std::min(output.size(), k_most); i < output.size(); ++i)
      text += "\n  | " + output[i];
    return text;
  }

  void examine_packages() {
    for (const auto& package : m_cell.verdict->packages) {
      const auto changed = [&](const Step& planned) {
        return !planned.unplanned.empty() &&
               std::any_of(m_result.steps.begin(), m_result.steps.end(), [&](const auto& step) {
                 return step.id == planned.id && step.unplanned.contains(package.name);
               });
      };
      if (std::any_of(m_cell.steps.begin(), m_cell.steps.end(), changed)) continue;
      const auto found = m_result.installed.find(package.name);
      const std::string version = found == m_result.installed.end() ? "none" : found->second;
      if (Version::parse(version) != Version::parse(package.version)) {
        fail(package.name,
             fmt::format("{} {} was planned, and {} was installed", package.name, package.version, version));
      }
    }
  }

  void take_own_verdict() {
    if (m_result.outcome == RunOutcome::passed || m_attempt.outcome == Outcome::failed) return;
    if (m_result.outcome == RunOutcome::allowed && m_attempt.outcome == Outcome::allowed) return;
    fail(m_result.reason, m_result.reason.empty() ? "the run says that it failed" : m_result.reason);
  }

  const Cell& m_cell;
  Result m_result;
  Attempt m_attempt;
  InstalledVersions m_installed;  ///< By the plan, up to the step in hand.
};

}  // namespace

std::string name_of(const CheckResult& check) {
  return fmt::format("{} ({})", check.id, to_string(check.route));
}

Attempt judge_attempt(const Cell& cell, Result result) {
  return Examiner(cell, std::move(result)).examine();
}

}  // namespace cumatrix::report
