#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/github/job_matrix.hpp"
#include "report/cell_text.hpp"
#include "report/groups.hpp"
#include "report/plan/formats.hpp"

namespace cumatrix::report {
namespace {

std::vector<std::string> plan_remarks(const Plan& plan) {
  std::vector<std::string> remarks;
  if (plan.replayed) remarks.push_back("The indexes' answers are from a recording of " + plan.date + '.');
  if (plan.partial) remarks.push_back("Partial: narrowed by " + plan.selection + '.');
  const auto pending = [](const Cell& cell) { return cell.is(Status::pending); };
  if (std::any_of(plan.cells.begin(), plan.cells.end(), pending)) {
    remarks.emplace_back(
        "A pending cell waits for a wheel that the repository builds: give --wheels [SOURCE=]DIR.");
  }
  std::vector<std::string> rounds;
  for (const auto& round : plan.upload_order) rounds.push_back(list_in_words(round));
  if (!rounds.empty()) remarks.push_back("Upload order: " + join(rounds, ", then ") + '.');
  return remarks;
}

void add_headline(Document& document, const Plan& plan) {
  std::vector<std::string> statuses;
  for (const auto* status : {"ready", "pending", "waived", "blocked", "unknown"}) {
    for (const auto& cell : plan.cells) {
      if (status_of(cell) == status) statuses.emplace_back(status);
    }
  }
  document.headline = count_of(plan.cells.size(), "cell") + (statuses.empty() ? "" : ": " + tally(statuses));
  if (github::nothing_affected(plan)) document.headline = "No cell is affected by the changed paths";
  if (plan.command == "list") return;
  const auto code = exit_code_of(plan, {.final = true});
  document.tone = code == ExitCode::ok ? Tone::good : Tone::bad;
  if (plan.command != "gate") {
    if (code != ExitCode::ok && exit_code_of(plan, {}) == ExitCode::ok) document.tone = Tone::plain;
    return;
  }
  const auto* verdict = code == ExitCode::ok ? "Go" : code == ExitCode::no ? "No go" : "Could not find out";
  document.headline =
      fmt::format("{}: {} ({})", verdict, count_of(plan.cells.size(), "cell"), tally(statuses));
  if (!plan.problems.empty())
    document.headline += ", and " + count_of(plan.problems.size(), "fault") + " in the release";
}

}  // namespace

Document findings_of(const Plan& plan) {
  std::vector<const Cell*> cells;
  for (const auto& cell : plan.cells) cells.push_back(&cell);
  Document document{.remarks = plan_remarks(plan), .notes = warning_notes(cells)};
  for (auto& note : problem_notes(cells)) document.notes.push_back(std::move(note));
  for (auto& note : release_notes(plan)) document.notes.push_back(std::move(note));
  if (!plan.left_out.empty()) document.appendix.push_back(left_out_table(plan.left_out));
  add_headline(document, plan);
  return document;
}

Document document_of(const Plan& plan) {
  std::vector<CellLine> lines;
  for (const auto& cell : plan.cells) lines.push_back({&cell, status_of(cell), installs_of(cell)});
  auto document = findings_of(plan);
  document.cells = cell_tables(lines, true);
  return document;
}

}  // namespace cumatrix::report
