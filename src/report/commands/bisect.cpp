#include <fmt/format.h>

#include <map>

#include "cumatrix/base/text.hpp"
#include "cumatrix/report/emit.hpp"
#include "report/bisection.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {
namespace {

std::string cause_in_words(const std::vector<Bisection::Culprit>& culprits) {
  const auto& first = culprits.front();
  if (culprits.size() == 1) return fmt::format("{} {}; {} passes", first.name, first.bad, first.good);
  std::vector<std::string> bad, good;
  for (const auto& culprit : culprits) {
    bad.push_back(culprit.name + " " + culprit.bad);
    good.push_back(culprit.name + " " + culprit.good);
  }
  if (first.in_step.size() + 1 == culprits.size())
    return fmt::format("{}, which move in step; {} pass", list_in_words(bad), list_in_words(good));
  return fmt::format("{}, only together; {} passes", list_in_words(bad), list_in_words(good, "or"));
}

std::string causes_in_words(const Bisection& bisection) {
  std::map<int, std::vector<Bisection::Culprit>> by_cause;
  for (const auto& culprit : bisection.culprits) by_cause[culprit.cause].push_back(culprit);
  std::vector<std::string> causes;
  for (const auto& [number, culprits] : by_cause) causes.push_back(cause_in_words(culprits));
  return join(causes, ". Also ");
}

/// What it means if no release is at fault, and what to do then.
std::pair<const char*, const char*> meaning_of(Bisection::Verdict verdict) {
  using enum Bisection::Verdict;
  switch (verdict) {
    case passes_here:
      return {"the bad plan passes here: the machine that failed, or a test that fails at random",
              "run the cell again on that machine"};
    case random:
      return {"a test that fails at random: the same versions both passed and failed",
              "make the test steady"};
    case own_wheel:
      return {"our own wheel: the good versions pass with the old one, and fail with today's",
              "look among the commits since the good plan"};
    case plan:
      return {"a change to the cell's steps or files: the good versions fail with today's",
              "see what 'cumatrix diff' says of the two plans"};
    case machine:
      return {"this machine, or the tests in the checkout: the good plan fails here too",
              "try another machine, or the good plan's commit"};
    case own_wheel_or_machine:
      return {
          "our own wheel, or else this machine or the checkout: the good versions fail with today's wheel",
          "give the good plan's wheels with --good-wheels, to tell which"};
    case stopped: return {"stopped before the end", "give the same command again, and it goes on from here"};
    case release:
    case unknown: break;
  }
  return {"could not find out", nullptr};
}

}  // namespace

Note note_of(const Bisection& bisection) {
  constexpr std::size_t k_most = 8;
  const auto [meaning, fix] = meaning_of(bisection.verdict);
  const bool found = !bisection.culprits.empty();
  Note note{.tone = found ? Tone::bad : Tone::warning,
            .label = found ? "cause" : "no release found",
            .title = found ? causes_in_words(bisection) : meaning,
            .body = {bisection.cell + (bisection.step.empty() ? "" : ", step " + bisection.step)}};
  const auto& tests = bisection.tests;
  for (std::size_t i = 0; i < std::min(tests.size(), k_most); ++i) note.body.push_back("fails: " + tests[i]);
  if (tests.size() > k_most) note.body.push_back(fmt::format("and {} more", tests.size() - k_most));
  for (const auto& culprit : bisection.culprits) {
    if (!culprit.untried.empty())
      note.body.push_back(
          fmt::format("could not be tested: {} {}", culprit.name, join(culprit.untried, ", ")));
  }
  for (const auto& suspect : bisection.suspects)
    note.body.push_back(fmt::format("still open: {} from {} to {}", suspect.name, suspect.good, suspect.bad));
  note.body.insert(note.body.end(), bisection.remarks.begin(), bisection.remarks.end());
  if (found) {
    const auto* checked = tests.empty() ? " (checked: the step passes)" : " (checked: these tests pass)";
    note.body.push_back(fmt::format("fix: add to `constraints` in the rules{}",
                                    bisection.constraints_checked ? checked : ""));
  }
  for (const auto& constraint : bisection.constraints) {
    note.body.push_back(fmt::format("  - {{ require: '{}', reason: found by bisect, until: {} }}", constraint,
                                    format_date(today() + std::chrono::days(30))));
  }
  if (fix != nullptr) note.body.push_back(fmt::format("{}: {}", found ? "then" : "fix", fix));
  return note;
}

void emit_bisection(const Bisection& bisection, const Output& output) {
  const Document document{
      .tone = bisection.culprits.empty() ? Tone::warning : Tone::good,
      .headline = fmt::format("{} after {}", bisection.culprits.empty() ? "No release found" : "Found",
                              count_of(bisection.runs, "run")),
      .notes = {note_of(bisection)}};
  const Writer write = [&](Format format, bool colour) {
    if (format == Format::json) return bisection_to_json(bisection);
    return format == Format::markdown ? to_markdown(document) : to_terminal(document, colour);
  };
  save_files(output, k_diff_formats, write);
  explain_on_stderr(output, document);
  deliver(output, write);
  github::publish({.summary = to_markdown(document)});
}

}  // namespace cumatrix::report
