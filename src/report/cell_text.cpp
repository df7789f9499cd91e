#include "report/cell_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/judge/attempt.hpp"
#include "cumatrix/packaging/name.hpp"
#include "report/groups.hpp"

namespace cumatrix::report {
namespace {

/// The version taken of the group's first package or, without a resolution, its pin.
std::string version_of(const Cell& cell, const Step& step, const Install& install) {
  if (!install.artifacts.empty() || (!install.floor && install.requirements.empty())) return {};
  const auto& text = install.floor ? install.floor->package : install.requirements.front();
  const auto name = normalize_name(text.substr(0, text.find_first_of(" [(<>=!~;@")));
  const auto label = install.requirements.size() > 1 ? name + ' ' : "";
  if (cell.verdict && !cell.verdict->packages.empty()) {
    for (const auto& package :
         &step == &cell.closing_step() ? cell.verdict->packages : cell.environment_of(step)) {
      if (package.name == name) return label + package.version;
    }
  }
  const auto specifiers = text.substr(0, text.find(';'));
  const auto pin = specifiers.find("==");
  return label + (pin == std::string::npos ? "" : specifiers.substr(pin));
}

std::string value_or_empty(const KeyValues& values, std::string_view key) {
  const auto* value = find_value(values, key);
  return value != nullptr ? *value : "";
}

std::vector<std::string> axes_of(const Cell& cell) {
  return {cell.target.python.to_string(), cell.declared.cuda + (cell.declared.local_toolkit ? " local" : ""),
          gpu_of(cell)};
}

/// For cells whose lines would read the same, the keys that tell them apart.
std::map<const Cell*, std::string> distinctions(const std::vector<CellLine>& lines, bool by_more) {
  Groups<const Cell*> alike;
  for (const auto& line : lines) {
    const auto more = by_more ? fmt::format("{}", line.more) : "";
    alike.add(join(axes_of(*line.cell), "\n") + more, line.cell);
  }
  std::map<const Cell*, std::string> result;
  for (const auto& [axes, cells] : alike) {
    Groups<const Cell*> by_setting;
    for (const auto* cell : cells) {
      for (const auto* values : {&cell->entry.row.keys, &cell->entry.row.env}) {
        for (const auto& [key, value] : *values) by_setting.add(key + '=' + value, cell);
      }
    }
    for (const auto& [setting, holders] : by_setting) {
      if (holders.size() == cells.size()) continue;
      for (const auto* cell : holders) result[cell] += (result[cell].empty() ? "" : " ") + setting;
    }
  }
  return result;
}

/// The words that all of a column's values start with. If some cells have no value, the others keep a word.
std::string common_start(const std::vector<std::string>& values, bool in_every_cell) {
  auto start = values.front() + ' ';
  for (const auto& value : values) {
    const auto text = in_every_cell ? value + ' ' : value;
    start.erase(std::mismatch(start.begin(), start.end(), text.begin(), text.end()).first, start.end());
  }
  const auto end = start.rfind(' ');
  return start.substr(0, end == std::string::npos ? 0 : end);
}

Table cell_table(const std::string& title, const std::vector<CellLine>& lines, bool fold) {
  Table table{.title = title, .header = {"status", "id", "Python", "CUDA", "GPU"}};
  Groups<std::string> more;
  for (const auto& line : lines) {
    auto values = axes_of(*line.cell);
    values.insert(values.begin(), {line.status, short_id(*line.cell)});
    table.lines.push_back({tone_of(line.status), std::move(values)});
    for (const auto& [key, value] : line.more) more.add(key, value);
  }
  const auto add_column = [&](const std::string& name, const auto& value_of) {
    table.header.push_back(name);
    for (std::size_t i = 0; i < lines.size(); ++i) table.lines[i].values.push_back(value_of(lines[i]));
  };
  Groups<std::string> folded;
  for (const auto& column : more) {
    const auto& values = column.second;
    const auto start = fold && lines.size() > 1 ? common_start(values, values.size() == lines.size()) : "";
    if (!start.empty()) folded.add(start, column.first);
    add_column(column.first, [&](const CellLine& line) {
      return std::string(trim(value_or_empty(line.more, column.first).erase(0, start.size())));
    });
  }
  std::vector<std::string> captions;
  for (const auto& [start, keys] : folded) captions.push_back(join(keys, ", ") + ": " + start);
  table.caption = join(captions, "; ");
  if (table.caption.size() > k_columns - 2) table.caption = join(captions, ";\n");
  auto distinction = distinctions(lines, fold);
  add_column("with", [&](const CellLine& line) { return distinction[line.cell]; });
  table.drop_empty_columns();
  return table;
}

}  // namespace

std::string status_of(const Cell& cell) {
  if (!cell.verdict) return {};
  return cell.verdict->waived ? "waived" : std::string(to_string(cell.verdict->status));
}

Tone tone_of(std::string_view status) {
  if (status == "ready" || status == "passed") return Tone::good;
  if (status == "flaky" || status == "allowed" || status == "waived" || status == "stand-in" ||
      status == "installed")
    return Tone::warning;
  return status.empty() || status == "pending" ? Tone::plain : Tone::bad;
}

std::string released_package(const Cell& cell) {
  return cell.entry.tier == "gate" ? cell.entry.row.get("PACKAGE") : "";
}

std::string title_of(const Cell& cell) {
  const auto package = released_package(cell);
  return package.empty() ? cell.summary() : package + ", " + cell.summary();
}

std::string short_id(const Cell& cell) {
  return cell.id.substr(cell.id.rfind('-') + 1, 8);
}

std::string gpu_of(const Cell& cell) {
  const auto& declared = cell.declared;
  auto text = declared.gpu;
  if (declared.gpu_count > 1) text += fmt::format(" x{}", declared.gpu_count);
  if (!declared.partition.empty()) text += ' ' + declared.partition;
  if (!declared.driver_mode.empty()) text += ' ' + declared.driver_mode;
  if (declared.wsl) text += " wsl";
  return std::string(trim(text));
}

KeyValues installs_of(const Cell& cell) {
  if (const auto package = released_package(cell); !package.empty()) return {{"package", package}};
  KeyValues installs;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      const bool only_groups =
          !install.groups.empty() && install.artifacts.empty() && install.requirements.empty();
      if (only_groups && !install.floor && !install.index) continue;
      auto from = install.index ? install.index->key() : install.source;
      if (from.empty()) from = install.artifacts.empty() ? "index" : "built";
      set_value(installs, install.group, std::string(trim(from + ' ' + version_of(cell, step, install))));
    }
  }
  return installs;
}

std::string describe(const Finding& finding) {
  auto text = finding.message;
  const auto place = finding.origin.to_string();
  if (!place.empty() && text.find(place) == std::string::npos) {
    text.insert(std::min(text.find('\n'), text.size()), "  (" + place + ')');
  }
  for (std::size_t i = 0; i < finding.fixes.size(); ++i)
    text += (i == 0 ? "\nfix: " : "\n or: ") + finding.fixes[i];
  return text;
}

std::vector<std::string> problems_of(const Cell& cell) {
  std::vector<std::string> texts;
  const auto& problems = cell.verdict->problems;
  const bool waived = cell.verdict->waived;
  for (const auto& problem : problems)
    texts.push_back(
        describe(waived ? problem : checks::with_ways_out(problem, cell.entry.kind == CellKind::gate)));
  for (const auto& waiver : cell.waivers) {
    const auto covered = [&](const Finding& problem) { return checks::covers(waiver, problem); };
    if (!waived || std::none_of(problems.begin(), problems.end(), covered)) continue;
    texts.push_back(waiver.is_acceptance()
                        ? fmt::format("accepted: {} ({})", waiver.reason, waiver.origin.to_string())
                        : "waived: " + judge::describe(waiver));
  }
  return texts;
}

std::vector<Table> cell_tables(const std::vector<CellLine>& lines, bool fold) {
  Groups<CellLine> sections;
  for (const auto& line : lines) {
    const auto& tier = line.cell->entry.tier;
    sections.add((tier.empty() ? "" : tier + ", ") + line.cell->target.platform.name(), line);
  }
  std::vector<Table> tables;
  for (const auto& [title, members] : sections) tables.push_back(cell_table(title, members, fold));
  return tables;
}

void add_others(Note& note, const std::vector<std::string>& others, std::size_t most) {
  if (others.empty()) return;
  note.body.push_back(count_of(others.size(), "more cell") + ", for the same cause:");
  const auto shown = others.size() > most ? most - 1 : others.size();
  for (std::size_t i = 0; i < shown; ++i) note.body.push_back("  " + others[i]);
  if (shown < others.size()) note.body.push_back(fmt::format("  and {} others", others.size() - shown));
}

std::vector<Note> problem_notes(const std::vector<const Cell*>& cells) {
  Groups<const Cell*> by_cause;
  for (const auto* cell : cells) {
    if (!cell->is(Status::blocked) && !cell->is(Status::unknown)) continue;
    auto cause = status_of(*cell);
    for (const auto& problem : cell->verdict->problems) {
      cause += '\n' + (problem.cause.empty() ? problem.message : problem.cause);
    }
    by_cause.add(cause, cell);
  }
  std::vector<Note> notes;
  for (const auto& [cause, members] : by_cause) {
    const auto& first = *members.front();
    Note note{tone_of(status_of(first)), first.entry.origin, status_of(first), title_of(first),
              problems_of(first)};
    std::vector<std::string> others;
    for (const auto* cell : members) {
      const auto place = cell->entry.kind == CellKind::matrix ? cell->entry.origin.to_string() + ": " : "";
      if (cell != &first) others.push_back(fmt::format("{}{} ({})", place, title_of(*cell), short_id(*cell)));
    }
    add_others(note, others, 20);
    notes.push_back(std::move(note));
  }
  // What fails the run stands last, next to the verdict.
  std::stable_partition(notes.begin(), notes.end(), [](const Note& note) { return note.tone != Tone::bad; });
  return notes;
}

std::vector<Note> warning_notes(const std::vector<const Cell*>& cells) {
  Groups<std::pair<const Cell*, Note>> by_cause;
  for (const auto* one : cells) {
    const Cell& cell = *one;
    for (const auto& text : cell.notes) {
      by_cause.add(text, {&cell, {Tone::plain, cell.entry.origin, "note", title_of(cell), {text}}});
    }
    if (!cell.verdict) continue;
    for (const auto& warning : cell.verdict->warnings) {
      by_cause.add(
          warning.cause.empty() ? warning.message : warning.cause,
          {&cell, {Tone::warning, cell.entry.origin, "warning", title_of(cell), {describe(warning)}}});
    }
  }
  std::vector<Note> notes;
  for (const auto& [cause, members] : by_cause) {
    auto note = members.front().second;
    std::vector<std::string> others;
    for (std::size_t i = 1; i < members.size(); ++i) {
      const auto* cell = members[i].first;
      if (cell != members[i - 1].first) others.push_back(title_of(*cell) + " (" + short_id(*cell) + ')');
    }
    add_others(note, others, 3);
    notes.push_back(std::move(note));
  }
  return notes;
}

std::vector<Note> release_notes(const Plan& plan) {
  std::vector<Note> notes;
  const auto add = [&](const std::vector<Finding>& findings, Tone tone, const char* label) {
    for (auto finding : findings) {
      Note note{.tone = tone, .location = finding.origin, .label = label};
      finding.origin = {};
      if (tone == Tone::bad) finding = checks::with_ways_out(std::move(finding), true);
      note.body = split(describe(finding), '\n');
      if (!note.body.empty()) {
        note.title = note.body.front();
        note.body.erase(note.body.begin());
      }
      notes.push_back(std::move(note));
    }
  };
  add(plan.warnings, Tone::warning, "warning");
  add(plan.unknowns, Tone::bad, "unknown");
  add(plan.problems, Tone::bad, "error");
  return notes;
}

Table left_out_table(const std::vector<LeftOut>& left_out) {
  Groups<std::string> by_reason;
  for (const auto& item : left_out) by_reason.add(item.reason, item.step);
  Table table{.title = "Left out", .header = {"cells", "step", "why"}};
  for (const auto& [reason, steps] : by_reason) {
    Groups<int> by_step;
    for (const auto& step : steps) by_step.add(step, 1);
    for (const auto& [step, ones] : by_step) {
      table.lines.push_back({.values = {std::to_string(ones.size()), step.empty() ? "(all)" : step, reason}});
    }
  }
  return table;
}

}  // namespace cumatrix::report
