#include "cumatrix/report/emit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"
#include "report/forms/deliver.hpp"
#include "report/groups.hpp"

namespace cumatrix::json {

void fields(Fields& f, Diff::Change& change) {
  f.always("subject", change.subject);
  f.always("before", change.before);
  f.always("after", change.after);
  f.always("cells", change.cells);
}

void fields(Fields& f, Diff::Renamed& renamed) {
  f.always("before", renamed.before);
  f.always("after", renamed.after);
}

void fields(Fields& f, Diff::Blocked& blocked) {
  f.always("id", blocked.id);
  f.always("cause", blocked.cause);
}

void fields(Fields& f, Diff& diff) {
  int schema = 1;
  f.always("schema", schema);
  f.always("added", diff.added);
  f.always("removed", diff.removed);
  f.always("renamed", diff.renamed);
  f.always("rows", diff.rows);
  f.always("sources", diff.sources);
  f.always("jobs", diff.jobs);
  f.always("packages", diff.packages);
  f.always("verdicts", diff.verdicts);
  f.always("newly_blocked", diff.newly_blocked);
  f.always("coverage_lost", diff.coverage_lost);
  f.always("newly_failed", diff.newly_failed);
  f.always("tests", diff.tests);
  f.always("counts", diff.counts);
  f.always("machines", diff.machines);
}

}  // namespace cumatrix::json

namespace cumatrix::report {
namespace {

Table table_of_changes(const std::string& title, const std::vector<Diff::Change>& changes) {
  const auto shown = [](const std::string& value) {
    return value.empty() ? "(none)" : split(value, '\n').front();
  };
  Table table{.title = title, .header = {"what", "before", "after", "in"}};
  for (const auto& change : changes) {
    const auto where =
        change.cells.size() == 1 ? change.cells.front() : count_of(change.cells.size(), "cell");
    table.lines.push_back({Tone::plain, {change.subject, shown(change.before), shown(change.after), where}});
  }
  return table;
}

/// A line for all tests that changed alike, with those that now fail first.
Table table_of_tests(const std::vector<Diff::Change>& changes) {
  Groups<Table::Line> alike;
  for (const auto& line : table_of_changes("", changes).lines)
    alike.add(join({line.values.begin() + 1, line.values.end()}, "\n"), line);
  Table table{.title = "Tests", .header = {"tests", "before", "after", "in"}, .most_tests = 20};
  for (const auto& [key, members] : alike) {
    std::vector<std::string> names;
    for (const auto& member : members) names.push_back(member.values.front());
    auto values = members.front().values;
    values.front() = std::to_string(names.size());
    table.lines.push_back({values[2] == "failed" ? Tone::bad : Tone::plain, values, names});
  }
  std::ranges::stable_partition(table.lines, [](const auto& line) { return line.tone == Tone::bad; });
  return table;
}

Document document_of_diff(const Diff& diff) {
  Table cells{.title = "Cells", .header = {"change", "id"}};
  for (const auto& id : diff.removed) cells.lines.push_back({Tone::warning, {"removed", id}});
  for (const auto& id : diff.added) cells.lines.push_back({Tone::good, {"added", id}});
  for (const auto& renamed : diff.renamed) {
    cells.lines.push_back({Tone::plain, {"was", renamed.before}});
    cells.lines.push_back({Tone::plain, {"now", renamed.after}});
  }
  Document document{
      .tone = diff.is_worse() ? Tone::bad : Tone::good,
      .remarks = diff.remarks,
      .cells = {cells, table_of_changes("Rows", diff.rows), table_of_changes("Sources", diff.sources),
                table_of_changes("Jobs", diff.jobs), table_of_changes("Packages", diff.packages),
                table_of_changes("Machines", diff.machines), table_of_changes("Verdicts", diff.verdicts),
                table_of_tests(diff.tests), table_of_changes("Fewer tests ran", diff.counts)}};
  std::erase_if(document.cells, [](const Table& table) { return table.lines.empty(); });

  std::map<std::string, std::vector<std::string>> blocked_by_cause;
  for (const auto& blocked : diff.newly_blocked) blocked_by_cause[blocked.cause].push_back(blocked.id);
  for (const auto& [cause, ids] : blocked_by_cause)
    document.notes.push_back({Tone::bad, {}, "newly blocked", cause, ids});
  if (!diff.newly_failed.empty()) {
    document.notes.push_back(
        {Tone::bad, {}, "newly failed", count_of(diff.newly_failed.size(), "cell"), diff.newly_failed});
  }
  if (!diff.coverage_lost.empty()) {
    document.notes.push_back(
        {Tone::bad, {}, "coverage lost", count_of(diff.coverage_lost.size(), "place"), diff.coverage_lost});
  }

  std::vector<std::string> parts;
  const auto count = [&](std::size_t number, std::string_view noun, std::string_view what) {
    if (number > 0) parts.push_back(fmt::format("{}{}", count_of(number, noun), what));
  };
  count(diff.newly_blocked.size(), "cell", " newly blocked");
  count(diff.coverage_lost.size(), "place", " with coverage lost");
  count(diff.newly_failed.size(), "cell", " newly failed");
  count(diff.counts.size(), "step", " with fewer tests");
  count(diff.tests.size(), "test change", "");
  count(diff.added.size(), "cell", " added");
  count(diff.removed.size(), "cell", " removed");
  count(diff.renamed.size(), "cell", " moved");
  count(diff.sources.size(), "source change", "");
  count(diff.jobs.size(), "job change", "");
  count(diff.packages.size(), "package change", "");
  count(diff.machines.size(), "machine change", "");
  count(diff.verdicts.size(), "verdict change", "");
  document.headline = parts.empty() ? "No change" : join(parts, ", ");
  return document;
}

}  // namespace

void emit_diff(const Diff& diff, const Output& output) {
  const auto document = document_of_diff(diff);
  const Writer write = [&](Format format, bool colour) {
    if (format == Format::json) return json::dump(json::write(diff), 2) + "\n";
    return format == Format::markdown ? to_markdown(document) : to_terminal(document, colour);
  };
  save_files(output, k_diff_formats, write);
  deliver(output, write);
  github::publish({.annotations = to_annotations(document), .summary = to_markdown(document)});
}

}  // namespace cumatrix::report
