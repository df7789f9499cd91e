#include "cumatrix/judge/attempt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "judge/rules.hpp"

namespace cumatrix::judge {
namespace {

Outcome outcome_of_run(RunOutcome outcome) {
  switch (outcome) {
    case RunOutcome::passed: return Outcome::passed;
    case RunOutcome::installed: return Outcome::installed;
    case RunOutcome::allowed: return Outcome::allowed;
    case RunOutcome::failed: return Outcome::failed;
    case RunOutcome::stale_plan: return Outcome::stale_plan;
    case RunOutcome::bad_runner: return Outcome::bad_runner;
    case RunOutcome::cancelled: return Outcome::cancelled;
    case RunOutcome::unfinished: return Outcome::unfinished;
    default: return Outcome::unknown;
  }
}

/// Writes the step's reason. The first release recorded its faults nowhere else, so what a reason says beyond
/// the objections is added to them.
void write_reason(StepResult& step, Objections& objections) {
  std::vector<std::string> lines;
  for (const auto& objection : objections) {
    for (auto& line : split(objection.line, '\n')) lines.push_back(std::move(line));
  }
  for (const auto& line : split(step.faults.empty() ? trim(step.reason) : "", '\n')) {
    if (std::find(lines.begin(), lines.end(), line) != lines.end()) continue;
    lines.push_back(line);
    objections.push_back({line});
  }
  step.reason = join(lines, "\n");
}

/// The checks and tests that failed. If they are too many, one test stands for all with a like error, so that
/// a common error cannot hide a rare one.
std::vector<std::string> failures_in_words(const Objections& objections, std::size_t most) {
  const auto is_failure = [](const Objection& one) { return !one.subject.empty(); };
  auto left = static_cast<std::size_t>(std::ranges::count_if(objections, is_failure));
  std::vector<std::vector<const Objection*>> groups;
  std::map<std::string, std::size_t> places;
  for (const auto& one : objections) {
    if (!is_failure(one)) continue;
    auto place = groups.size();
    if (one.error && left > most) place = places.emplace(without_numbers(*one.error), place).first->second;
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(&one);
  }
  groups.resize(std::min(groups.size(), most));
  std::vector<std::string> lines;
  for (const auto& group : groups) {
    lines.push_back(group.front()->detail);
    left -= group.size();
    if (group.size() == 1) continue;
    const bool same =
        std::ranges::all_of(group, [&](const auto* one) { return one->error == group[0]->error; });
    lines.push_back(fmt::format("  and {} with this error{}", count_of(group.size() - 1, "more test"),
                                same ? "" : ", numbers aside"));
  }
  if (left > 0) lines.push_back(fmt::format("and {} more", left));
  return lines;
}

/// What a report says of a step that did not pass.
std::string account_of(const StepResult& step, const Objections& objections) {
  constexpr std::size_t k_most = 8;
  std::vector lines = {fmt::format("step {}: {}", step.id, replace_all(to_string(step.outcome), "-", " "))};
  for (const auto& one : objections) {
    if (one.subject.empty()) lines.push_back(one.line);
  }
  const auto details = failures_in_words(objections, k_most);
  lines.insert(lines.end(), details.begin(), details.end());
  const auto output = split(details.empty() ? trim(step.output) : "", '\n');
  for (auto i = output.size() - std::min(output.size(), k_most); i < output.size(); ++i)
    lines.push_back("| " + output[i]);
  return replace_all(join(lines, "\n"), "\n", "\n  ");
}

class Examiner {
public:
  Examiner(const Cell& cell, Result& result) : m_cell(cell), m_result(result) {}

  JudgedAttempt examine() && {
    const auto not_run = [](const StepResult& step) { return step.outcome == StepOutcome::not_run; };
    const auto own = m_result.outcome;
    const bool was_green = exit_code_of(own) == ExitCode::ok;
    const bool steps_tell =
        was_green ||
        (own == RunOutcome::failed && !std::all_of(m_result.steps.begin(), m_result.steps.end(), not_run));
    for (const auto& step : m_cell.steps) examine_step(step, steps_tell);
    if (steps_tell) {
      conclude();
      if (was_green) m_result.reason = join(m_lines, "\n");
    } else {
      m_attempt = {.cause = m_result.reason};
      if (!m_result.reason.empty()) m_attempt.reasons = {m_result.reason};
    }
    m_result.warnings = warnings_of_imports(m_cell, m_result);
    m_attempt.number = m_result.attempt;
    m_attempt.outcome = outcome_of_run(m_result.outcome);
    return std::move(m_attempt);
  }

private:
  /// An exemption holds by the day of the run, so a report gives the same verdict on any later day.
  const Exemption* exemption_for(const std::vector<Exemption>& exemptions, std::string_view subject,
                                 std::string_view route = {}) const {
    const auto day = std::chrono::floor<std::chrono::days>(m_result.started);
    for (const auto& one : exemptions) {
      if (one.covers(subject) && (one.route.empty() || one.route == route) && !one.expired(day)) return &one;
    }
    return nullptr;
  }

  void fail(const std::string& reason) {
    m_outcome = RunOutcome::failed;
    m_lines.push_back(reason);
    m_attempt.cause += reason + '\n';
    m_attempt.reasons.push_back(reason);
  }

  void hold_checks(const Step& planned, StepResult& step) {
    step.expected_failures.clear();
    // The checks of a step whose install failed are absent for that reason, and add nothing to it.
    const bool went_well = step.outcome == StepOutcome::passed && step.faults.empty();
    if (!planned.suite || (step.checks.empty() && !went_well)) return;
    step.checks = hold_to_catalogue(std::move(step.checks), promised_stack(m_cell, m_result, planned));
    for (const auto& check : step.checks) {
      const auto* expected = exemption_for(m_cell.expected_failures, check.id, to_string(check.route));
      if (expected == nullptr || check.outcome == CheckOutcome::not_applicable) continue;
      step.expected_failures.push_back({check.id, check.route, expected->reason, !check.is_bad()});
      m_attempt.remarks.push_back(fmt::format(
          "{} {}: {}", check.name(), check.is_bad() ? "failed as expected" : "passed, so its rule can go",
          describe(*expected)));
    }
  }

  void examine_step(const Step& planned, bool had_to_end) {
    const auto step = std::find_if(m_result.steps.begin(), m_result.steps.end(),
                                   [&](const StepResult& one) { return one.id == planned.id; });
    if (step == m_result.steps.end()) {
      fail(fmt::format("step {} is in the plan but not in the result", planned.id));
      return;
    }
    if (!had_to_end && (step->outcome == StepOutcome::not_run || step->outcome == StepOutcome::cancelled))
      return;
    hold_checks(planned, *step);
    const StepFacts facts{m_cell, m_result, planned, *step};
    auto objections = objections_to_step(facts);
    step->allowed.clear();
    const bool only_installs = !planned.suite && trim(planned.run).empty();
    if (step->outcome == StepOutcome::installed && !only_installs)
      objections.push_back({"it only installed, though the plan has it test"});
    if (is_good(step->outcome)) {
      step->outcome = only_installs ? StepOutcome::installed : StepOutcome::passed;
      if (objections.empty()) return;
      step->outcome = StepOutcome::failed;
    }
    write_reason(*step, objections);
    for (const auto& line : split(step->reason, '\n')) m_lines.push_back(step->id + ": " + line);

    std::string subjects;
    for (const auto& one : objections) subjects += one.subject.empty() ? "" : ' ' + one.subject;
    m_attempt.cause += fmt::format("{} {}{}\n", step->id, to_string(step->outcome),
                                   subjects.empty() ? step->reason : subjects);
    m_attempt.reasons.push_back(account_of(*step, objections));
    const auto* allowance = exemption_for(m_cell.allowed_failures, planned.id);
    const auto* allowed = may_be_allowed(facts) ? allowance : nullptr;
    if (allowance && !allowed)
      m_attempt.reasons.back() +=
          "\n  `allow_failure` covers only what ran on the planned packages, and failed";
    m_outcome = allowed && m_outcome != RunOutcome::failed ? RunOutcome::allowed : RunOutcome::failed;
    if (!allowed) return;
    step->allowed = allowed->reason;
    m_attempt.reasons.back() += "\n  allowed: " + describe(*allowed);
  }

  void conclude() {
    if (m_outcome == RunOutcome::passed && m_result.only_step.empty()) {
      for (const auto& line : objections_to_cell(m_cell, m_result)) fail(line);
    }
    if (m_outcome == RunOutcome::passed && !m_cell.runs_anything()) m_outcome = RunOutcome::installed;
    const auto own = m_result.outcome;
    if (own != RunOutcome::passed && own != m_outcome && m_outcome != RunOutcome::failed)
      fail(m_result.reason.empty() ? "the run says that it failed" : m_result.reason);
    m_result.outcome = m_outcome;
    for (const auto& [name, value] : m_result.inherited)
      m_attempt.remarks.push_back("it inherited the runner's " + shell_line({name + '=' + value}));
    if (const auto unseen = wheels_not_seen(m_cell, m_result);
        !unseen.empty() && m_outcome == RunOutcome::passed)
      m_attempt.remarks.push_back(
          fmt::format("whether it imported {} is not known: --existing cannot watch `env -i` or `python -I`",
                      list_in_words(unseen)));
    if (m_result.installer.empty() && !m_cell.verdict->packages.empty())
      m_attempt.remarks.emplace_back(
          "it ran in an existing environment, with the planned versions but maybe other files");
  }

  const Cell& m_cell;
  Result& m_result;
  JudgedAttempt m_attempt;
  RunOutcome m_outcome = RunOutcome::passed;  ///< By the facts so far.
  std::vector<std::string> m_lines;           ///< Of the result's reason.
};

}  // namespace

JudgedAttempt judge_result(const Cell& cell, Result& result) {
  return Examiner(cell, result).examine();
}

std::string without_numbers(std::string_view message) {
  std::string pattern;
  while (!message.empty()) {
    const auto start = std::min(message.find_first_of("0123456789"), message.size());
    pattern += message.substr(0, start);
    if (start < message.size()) pattern += '#';
    message.remove_prefix(std::min(message.find_first_not_of("0123456789abcdefx.", start), message.size()));
  }
  return pattern;
}

std::string describe(const Exemption& exemption) {
  const auto origin = exemption.origin.to_string();
  return fmt::format("{} (until {}{})", exemption.reason, format_date(exemption.until),
                     origin.empty() ? "" : ", " + origin);
}

Stack promised_stack(const Cell& cell, const Result& result, const Step& step) {
  InstalledVersions planned;
  for (const auto& package : cell.environment_of(step)) planned[package.name] = package.version;
  // The first release let the machine settle nothing.
  const Machine machine = result.edition > 1 ? result.machine.value_or(Machine()) : Machine();
  Stack stack = Stack::promised_on(machine, result.stand_in.value_or(cell.declared), std::move(planned));
  stack.edition = result.edition;
  return stack;
}

}  // namespace cumatrix::judge
