#include "report/results/triage.hpp"

#include <algorithm>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/job_matrix.hpp"
#include "report/groups.hpp"
#include "report/results/formats.hpp"

namespace cumatrix::report {
namespace {

/// None after an unplanned install, which a step that runs alone would lack.
std::vector<std::string> failing_steps(const JudgedCell& judged) {
  std::vector<std::string> steps;
  if (judged.outcome != Outcome::failed || judged.result() == nullptr) return steps;
  for (const auto& step : judged.result()->steps) {
    const bool failed = step.outcome == StepOutcome::failed || step.outcome == StepOutcome::timed_out;
    if (failed && step.allowed.empty()) steps.push_back(step.id);
    if (!step.unplanned.empty()) break;
  }
  return steps;
}

/// With what the run took from its runner. A secret is left to the user's own environment.
std::string command_like_the_run(const JudgedCell& judged) {
  const auto* result = judged.result();
  if (result == nullptr) return replay_of(judged);
  std::vector<std::string> words{"env"};
  for (const auto& [name, value] : result->inherited) {
    if (value.find(k_mask) == std::string::npos) words.push_back(name + "=" + value);
  }
  return (words.size() > 1 ? shell_line(words) + " " : "") + replay_of(judged) +
         (result->stand_in ? " --stand-in" : "");
}

}  // namespace

std::string machine_of(const Result& result) {
  std::vector<std::string> parts;
  if (!result.runner.empty()) parts.push_back("runner " + result.runner);
  if (!result.host.empty()) parts.push_back("host " + result.host);
  if (!parts.empty() && result.machine) {
    parts.push_back(result.machine->gpu);
    if (!result.machine->driver.empty()) parts.push_back("driver " + result.machine->driver);
  }
  return printable(join(parts, ", "));
}

std::map<std::string, std::vector<std::string>> machine_traits(const Report& report) {
  std::map<std::string, std::vector<std::string>> traits;
  for (const auto& judged : report.cells) {
    const auto* result = judged.result();
    if (result == nullptr) continue;
    const auto add = [&](const char* phrase, const std::string& name) {
      if (!name.empty()) traits[judged.cell.id].push_back(phrase + name);
    };
    add("on runner ", result->runner);
    add("on host ", result->host);
    if (result->machine) add("with driver ", result->machine->driver);
    for (const auto& step : result->steps) {
      for (const auto& check : step.checks) {
        if (check.notes.contains("uuid")) add("on the GPU with UUID ", check.notes.at("uuid"));
      }
    }
  }
  return traits;
}

std::string failing_step(const JudgedCell& judged) {
  const auto steps = failing_steps(judged);
  return steps.empty() ? "" : steps.front();
}

std::string reproduction_of(const JudgedCell& judged) {
  return reproductions_of(judged).front();
}

std::vector<std::string> reproductions_of(const JudgedCell& judged) {
  std::vector<std::string> commands;
  for (const auto& step : failing_steps(judged))
    commands.push_back(command_like_the_run(judged) + " " + shell_line({"--step", step}));
  if (commands.empty()) commands.push_back(command_like_the_run(judged));
  return commands;
}

std::string bisect_matrix(const Report& report) {
  constexpr std::size_t k_most = 4;
  Groups<const JudgedCell*> by_cause;
  for (const auto& judged : report.cells) {
    if (judged.outcome == Outcome::failed) by_cause.add(judged.attempts.back().cause, &judged);
  }
  std::vector<std::vector<const JudgedCell*>> groups;
  for (const auto& [cause, members] : by_cause) groups.push_back(members);
  std::ranges::stable_sort(groups, std::greater(), [](const auto& members) { return members.size(); });
  groups.resize(std::min(groups.size(), k_most));
  Plan chosen;
  for (const auto& members : groups)
    set_value(chosen.cells.emplace_back(members.front()->cell).fields, "step",
              failing_step(*members.front()));
  const auto outputs = github::outputs_of(chosen, false);
  const auto* matrix = find_value(outputs, "matrix");
  return groups.empty() || matrix == nullptr ? "" : *matrix;
}

}  // namespace cumatrix::report
