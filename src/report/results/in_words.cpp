#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "report/bisection.hpp"
#include "report/cell_text.hpp"
#include "report/groups.hpp"
#include "report/results/formats.hpp"
#include "report/results/insights.hpp"
#include "report/results/skips.hpp"
#include "report/results/triage.hpp"

namespace cumatrix::report {
namespace {

std::string duration_text(double seconds) {
  return format_duration(std::chrono::duration<double>(seconds));
}

bool is_planners_verdict(const JudgedCell& judged) {
  return judged.cell.is(Status::blocked) || judged.cell.is(Status::unknown);
}

KeyValues result_columns(const JudgedCell& judged) {
  const auto* result = judged.result();
  if (result == nullptr) return {};
  std::vector<std::string> checks;
  std::vector<TestCase> tests;
  for (const auto& step : result->steps) {
    for (const auto& test : step.tests) tests.push_back({.outcome = test.outcome});
    for (const auto& check : step.checks) {
      if (check.outcome == CheckOutcome::not_applicable) continue;
      const bool expected = check.is_bad() && step.expectation_of(check) != nullptr;
      checks.emplace_back(expected ? "expected" : to_string(check.outcome));
    }
  }
  std::stable_partition(checks.begin(), checks.end(), [](const auto& word) { return word == "passed"; });
  return {{"time", duration_text(result->seconds)}, {"checks", tally(checks)}, {"tests", tally_tests(tests)}};
}

std::string cause_of(const JudgedCell& judged) {
  auto cause = std::string(to_string(judged.outcome)) + '\n';
  if (judged.attempts.empty()) return cause;
  return cause + (judged.outcome == Outcome::flaky ? judged.attempts.front() : judged.attempts.back()).cause;
}

Note outcome_note(const Report& report, const std::vector<const JudgedCell*>& members) {
  const auto& first = *members.front();
  const bool fails = report.exit_code_of(first.outcome) != ExitCode::ok;
  Note note{fails ? Tone::bad : Tone::warning, first.cell.entry.origin, std::string(to_string(first.outcome)),
            first.cell.summary(), reasons_of(report, first)};
  note.body.insert(note.body.begin(), first.cell.id);
  if (const auto machine = fails && first.result() ? machine_of(*first.result()) : ""; !machine.empty())
    note.body.push_back("on " + machine);
  if (first.outcome == Outcome::failed) {
    for (const auto& command : reproductions_of(first)) note.body.push_back("reproduce: " + command);
  }
  std::vector<const Cell*> cells;
  std::vector<std::string> others;
  for (const auto* judged : members) {
    cells.push_back(&judged->cell);
    if (judged != &first) others.push_back(judged->cell.id);
  }
  add_others(note, others, others.size());
  const auto shared = fails ? shared_by(cells, passing_cells(report), machine_traits(report)) : "";
  if (!shared.empty()) note.body.push_back(shared);
  return note;
}

std::vector<Note> remark_notes(const Report& report) {
  Groups<const Cell*> by_text;
  std::set<std::string> warnings;
  for (const auto& judged : report.cells) {
    if (judged.attempts.empty()) continue;
    for (const auto& remark : judged.attempts.back().remarks) by_text.add(remark, &judged.cell);
    if (!judged.result()) continue;
    for (const auto& warning : judged.result()->warnings)
      by_text.add(*warnings.insert(warning.message).first, &judged.cell);
  }
  std::vector<Note> notes;
  for (const auto& [text, cells] : by_text) {
    const bool warns = warnings.contains(text);
    Note note{warns ? Tone::warning : Tone::plain,
              cells.front()->entry.origin,
              warns ? "warning" : "note",
              cells.front()->summary(),
              {text}};
    std::vector<std::string> others;
    for (std::size_t i = 1; i < cells.size(); ++i) others.push_back(cells[i]->id);
    add_others(note, others, 3);
    notes.push_back(std::move(note));
  }
  return notes;
}

std::vector<Note> report_notes(const Report& report) {
  std::vector<const Cell*> cells;
  Groups<const JudgedCell*> by_cause;
  for (const auto& judged : report.cells) {
    cells.push_back(&judged.cell);
    if (judged.outcome != Outcome::passed && !is_planners_verdict(judged))
      by_cause.add(cause_of(judged), &judged);
  }
  auto notes = remark_notes(report);
  for (auto& note : warning_notes(cells)) notes.push_back(std::move(note));
  auto few = few_tests(report);
  for (const auto* cell : cells) {
    for (const auto& warning : few[cell->id])
      notes.push_back({Tone::warning, cell->entry.origin, "warning", cell->summary(), {warning.message}});
  }
  for (auto& note : problem_notes(cells)) notes.push_back(std::move(note));
  for (auto& note : release_notes(report.plan)) notes.push_back(std::move(note));
  for (const auto& [cause, members] : by_cause) notes.push_back(outcome_note(report, members));
  for (const auto& cause : report.causes) notes.push_back(note_of(cause));
  if (!report.strays.empty()) {
    Note note{.tone = Tone::bad,
              .label = "stray",
              .title = count_of(report.strays.size(), "result") + " of no planned cell"};
    for (const auto& stray : report.strays) note.body.push_back(stray.reasons.front());
    note.body.emplace_back(
        "fix: give each plan of the run with --plan, and start from an empty results folder");
    notes.push_back(std::move(note));
  }
  std::stable_partition(notes.begin(), notes.end(), [](const Note& note) { return note.tone != Tone::bad; });
  return notes;
}

Table time_table(std::string title, const char* column, const Durations& durations, double total) {
  Table table{.title = std::move(title), .header = {column, "time", "share"}};
  for (const auto& [name, seconds] : durations) {
    if (seconds < total / 200) continue;
    table.lines.push_back(
        {.values = {name, duration_text(seconds), fmt::format("{:.0f}%", 100 * seconds / total)}});
  }
  return table;
}

std::vector<Table> report_appendix(const Report& report) {
  Groups<std::string> by_reason;
  for (const auto& check : checks_never_run(report)) by_reason.add(check.reason, check.name);
  Table checks{.title = "Checks that apply to no cell", .header = {"why", "checks"}};
  for (const auto& [reason, names] : by_reason)
    checks.lines.push_back({.values = {reason, join(names, ", ")}});
  Table added{.title = "What unplanned steps installed", .header = {"step", "package", "version", "cells"}};
  for (const auto& [step, package, version, cells] : unplanned_additions(report)) {
    added.lines.push_back(
        {.values = {step, package, version.empty() ? "(removed)" : version, std::to_string(cells)}});
  }
  const auto time = time_spent(report);
  std::vector<Table> tables = {left_out_table(report.plan.left_out), skipped_table(tests_never_run(report)),
                               checks, added};
  if (time.total > 0)
    tables.push_back(
        time_table("Runner time: " + duration_text(time.total), "part", time.by_part, time.total));
  if (time.by_gpu.size() > 1)
    tables.push_back(time_table("Runner time by GPU", "GPU", time.by_gpu, time.total));
  std::erase_if(tables, [](const Table& table) { return table.lines.empty(); });
  return tables;
}

std::string headline_of(const Report& report) {
  std::vector<Outcome> outcomes;
  for (const auto& judged : report.cells) outcomes.push_back(judged.outcome);
  std::sort(outcomes.begin(), outcomes.end());
  std::vector<std::string> words;
  for (const auto outcome : outcomes) words.emplace_back(to_string(outcome));
  const auto code = report.exit_code();
  return fmt::format("{}{}: {}{}",
                     report.tested_nothing() ? "Nothing was tested"
                     : code == ExitCode::ok  ? "Passed"
                     : code == ExitCode::no  ? "Failed"
                                             : "Could not find out",
                     report.plan.partial ? " (partial)" : "",
                     words.empty() ? "no cell is affected by the changed paths"
                                   : fmt::format("{} ({})", count_of(words.size(), "cell"), tally(words)),
                     report.strays.empty() ? "" : ", and " + count_of(report.strays.size(), "stray result"));
}

}  // namespace

std::string_view verdict_of(const Report& report) {
  const auto code = report.exit_code();
  return code == ExitCode::ok ? "passed" : code == ExitCode::no ? "failed" : "unknown";
}

std::vector<std::string> reasons_of(const Report& report, const JudgedCell& judged) {
  if (is_planners_verdict(judged)) return problems_of(judged.cell);
  if (judged.outcome == Outcome::pending) {
    return {"it was planned before its wheels were built\nfix: plan again with --final and --wheels"};
  }
  if (judged.attempts.empty()) return {"no result: its job did not run, or its result was not collected"};
  auto reasons = judged.attempts.back().reasons;
  if (judged.outcome == Outcome::installed)
    reasons.emplace_back("it has neither a command nor the suite, so it tested nothing");
  if (judged.is_flaky()) {
    for (const auto& attempt : judged.attempts) {
      reasons.push_back(fmt::format("attempt {}: {}", attempt.number, to_string(attempt.outcome)));
      if (&attempt == &judged.attempts.back()) break;
      for (const auto& reason : attempt.reasons) reasons.push_back("  " + replace_all(reason, "\n", "\n  "));
    }
  }
  if (const auto* result = judged.result(); result != nullptr && result->stand_in) {
    reasons.push_back(fmt::format("{} stood in for the cell's {}",
                                  result->machine ? result->machine->gpu : result->stand_in->gpu,
                                  judged.cell.declared.gpu.empty() ? "machine" : gpu_of(judged.cell)));
  }
  if (judged.outcome == Outcome::stand_in && !report.stand_ins_accepted) {
    reasons.emplace_back("fix: run it on its own GPU, or give --accept-stand-ins");
  }
  if (judged.outcome == Outcome::bad_runner) {
    reasons.push_back(
        fmt::format("this says nothing of the cell\nfix: check the runner{}, and run the job again",
                    judged.cell.runner.empty() ? "" : ' ' + judged.cell.runner));
  }
  return reasons;
}

std::vector<Finding> warnings_of(const JudgedCell& judged,
                                 const std::map<std::string, std::vector<Finding>>& few_tests) {
  auto warnings = judged.cell.verdict->warnings;
  if (const auto* result = judged.result()) {
    for (const auto& [kind, message] : result->warnings)
      warnings.push_back({.kind = kind, .message = message});
  }
  if (const auto own = few_tests.find(judged.cell.id); own != few_tests.end())
    warnings.insert(warnings.end(), own->second.begin(), own->second.end());
  return warnings;
}

std::string replay_of(const JudgedCell& judged) {
  std::vector<std::string> words = {"cumatrix", "run",          "--plan",    judged.plan_path,
                                    "--cell",   judged.cell.id, "--results", "results"};
  std::set<std::string> sources;
  auto packages = judged.cell.verdict->packages;
  for (const auto& step : judged.cell.steps)  // A fresh step has wheels of its own.
    packages.insert(packages.end(), step.packages.begin(), step.packages.end());
  for (const auto& package : packages) {
    if (!package.source.empty()) sources.insert(package.source);
  }
  for (const auto& step : judged.cell.steps) {
    for (const auto& install : step.installs) {
      if (!install.built_dependencies.empty()) sources.insert(install.source);
    }
  }
  for (const auto& source : sources) words.insert(words.end(), {"--wheels", source + "=DIR"});
  return shell_line(words);
}

std::string tally_tests(const std::vector<TestCase>& tests) {
  std::vector<std::string> words;
  for (const auto& [outcome, word] : {std::pair{TestOutcome::passed, "passed"},
                                      {TestOutcome::failed, "failed"},
                                      {TestOutcome::skipped, "skipped"},
                                      {TestOutcome::xfailed, "xfailed"}}) {
    for (const auto& test : tests) {
      if (test.outcome == outcome) words.emplace_back(word);
    }
  }
  return tally(words);
}

Document document_of(const Report& report) {
  std::vector<CellLine> lines;
  for (const auto& judged : report.cells) {
    lines.push_back({&judged.cell, std::string(to_string(judged.outcome)), result_columns(judged)});
  }
  Document document{.tone = report.exit_code() == ExitCode::ok ? Tone::good : Tone::bad,
                    .headline = headline_of(report),
                    .notes = report_notes(report),
                    .cells = cell_tables(lines, false),
                    .appendix = report_appendix(report)};
  if (report.plan.partial)
    document.remarks.push_back("Partial: the plan was narrowed by " + report.plan.selection + '.');
  const auto has_changed = [](const JudgedCell& judged) {
    return judged.result() && judged.result()->revision.changed;
  };
  if (const auto& revision = report.plan.revision; !revision.commit.empty()) {
    const bool changed = revision.changed || std::ranges::any_of(report.cells, has_changed);
    document.remarks.push_back(
        fmt::format("Commit {}{}.", revision.short_commit(), changed ? ", with uncommitted changes" : ""));
  }
  if (const auto shared = shared_by_failures(report); !shared.empty()) {
    document.remarks.push_back("What the failures share: " + shared + '.');
  }
  return document;
}

}  // namespace cumatrix::report
