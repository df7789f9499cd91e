#include "cumatrix/upkeep/bump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/rules/make_cell.hpp"
#include "cumatrix/upkeep/pins.hpp"
#include "upkeep/bump_target.hpp"
#include "upkeep/left_out.hpp"
#include "upkeep/list_edits.hpp"
#include "upkeep/loose_ends.hpp"
#include "upkeep/matrix_edits.hpp"

namespace cumatrix::upkeep {
namespace {

/// What a new torch asks of the other keys of one block's rows.
struct FollowUps {
  struct Change {
    std::size_t block;
    std::string key, from, to;
    auto operator<=>(const Change&) const = default;
  };
  std::set<Change> changes;
  std::set<std::size_t> spared;  ///< Blocks that keep the old torch.
};

config::SourceFile source_of(const config::Document& document) {
  return {document.file, document.bytes};
}

const config::Node& node_at(const config::Document& document, const std::vector<std::string>& keys) {
  const config::Node* node = &document.root;
  for (const auto& key : keys) node = node->is_list() ? &node->items()[std::stoul(key)] : node->find(key);
  return *node;
}

void edit_versions(const config::Project& project, const BumpTarget& target, FileEdits& file) {
  for (const auto* pin : target.pins) {
    const auto& node = node_at(project.versions_document, pin->keys);
    const auto span = editable_span(project.versions_document, node);
    if (target.action == BumpTarget::Action::move) file.replace(span, target.to);
    if (target.action == BumpTarget::Action::copy) copy_item(file, node.offset, span, target.to, node.offset);
    if (target.action == BumpTarget::Action::drop) remove_item(file, node.offset, span);
  }
}

/// Makes the edits from the files as they were read, and returns the project that they give.
config::Project edit(const config::Project& project, const BumpTarget& target, const LeftOut& left_out,
                     const FollowUps& follow_ups, Bump& bump) {
  bump.files.clear();
  const auto edits_of = [&](const config::Document& document) -> FileEdits& {
    return bump.files.try_emplace(document.file, source_of(document)).first->second;
  };
  MatrixEdits rows(project, edits_of(project.matrix_document));
  edit_versions(project, target, edits_of(project.versions_document));
  const auto spared = left_out.spared();
  const auto excludes = left_out.excludes();
  for (const auto block : spared) rows.spare(block);
  for (const auto block : follow_ups.spared) rows.spare(block);
  for (const auto& partly : excludes) {
    if (target.action == BumpTarget::Action::drop) rows.spare(partly.first);
  }
  switch (target.action) {
    case BumpTarget::Action::move:
      bump.notes = {fmt::format("{} {} -> {} in {}", target.key, target.from, target.to,
                                count_of(rows.move(target.key, target.from, target.to), "row"))};
      break;
    case BumpTarget::Action::copy:
      bump.notes = {fmt::format("{} {} added, like {}, in {}", target.key, target.to, target.from,
                                count_of(rows.copy(target.key, target.from, target.to), "row"))};
      break;
    case BumpTarget::Action::drop:
      bump.notes = {fmt::format("{} {} dropped from {}", target.key, target.from,
                                count_of(rows.drop(target.key, target.from), "row"))};
      break;
  }
  for (const auto& place : rows.passed_over()) {
    bump.notes.push_back(
        fmt::format("{}: this exclude is not copied; if it holds for {} too, add that by hand",
                    place.to_string(), target.to));
  }
  const auto at = [&](std::size_t block) { return project.matrix.blocks[block].entry.origin.to_string(); };
  for (const auto& [block, selectors] : excludes) {
    rows.exclude(block, selectors);
    bump.notes.push_back(
        fmt::format("{}: this block gets {}", at(block), count_of(selectors.size(), "exclude")));
  }
  for (const auto& change : follow_ups.changes) {
    if (spared.contains(change.block)) continue;
    rows.change(change.block, {target.key, target.from}, change.key, change.from, change.to);
    bump.notes.push_back(fmt::format("{}: {} {} -> {}, which torch {} needs", at(change.block), change.key,
                                     change.from, change.to, target.to));
  }
  for (const auto block : follow_ups.spared) {
    bump.notes.push_back(fmt::format("{}: stays at torch {}; with {} it would only repeat another row",
                                     at(block), target.from, target.to));
  }
  auto edited =
      config::parse_project(edits_of(project.matrix_document).result(),
                            edits_of(project.versions_document).result(), source_of(project.rules_document));
  rows.verify(edited);
  edited.rules.pins = project.rules.pins;
  return edited;
}

/// Rows of the newest toolkits choose first, so that of two which would end up equal, the older one stays.
FollowUps follow_ups_for(const config::Project& edited, const Trial& trial) {
  const auto& cells = trial.plan.cells;
  std::multimap<Version, std::size_t, std::greater<>> by_toolkit;
  std::set<std::string> ids;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    by_toolkit.emplace(Version::parse(cells[i].declared.cuda).value_or(Version()), i);
    ids.insert(cells[i].id);
  }
  const auto moves_the_stack = [](const plan::Fix& fix) {
    return find_value(fix.row_changes, row_key::torch_cuda) || find_value(fix.row_changes, row_key::cuda_ver);
  };
  FollowUps follow_ups;
  for (const auto& [toolkit, i] : by_toolkit) {
    const auto fix = std::find_if(trial.fixes[i].begin(), trial.fixes[i].end(), moves_the_stack);
    if (fix == trial.fixes[i].end() || cells[i].verdict->waived) continue;
    const auto block = block_of(edited, cells[i]);
    auto entry = cells[i].entry;
    for (const auto& [key, value] : fix->row_changes) entry.row.set(key, value);
    if (!ids.insert(rules::cell_id(entry)).second && !edited.matrix.blocks[block].product) {
      follow_ups.spared.insert(block);
      continue;
    }
    for (const auto& [key, value] : fix->row_changes)
      follow_ups.changes.insert({block, key, cells[i].entry.row.get(key), value});
  }
  return follow_ups;
}

/// All that decides whether a cell installs.
std::string fingerprint_of(const Cell& cell) {
  std::string text = cell.id;
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      text += fmt::format("\n{} {} {}", install.source, join(install.requirements, ","),
                          install.index ? install.index->key() : "");
    }
  }
  for (const auto& constraint : cell.constraints) text += "\n" + constraint.requirement;
  return text;
}

std::vector<Diagnostic> new_findings(const config::Project& before, const config::Project& after,
                                     const Bump& bump) {
  std::multiset<std::string> known;
  for (const auto& finding : lint_all(before, [](const std::string& name) { return read_file(name); }))
    known.insert(finding.message);
  auto findings = lint_all(after, [&](const std::string& name) {
    return bump.files.contains(name) ? bump.files.at(name).result().bytes : read_file(name);
  });
  std::erase_if(findings, [&](const Diagnostic& finding) { return !known.extract(finding.message).empty(); });
  for (auto& finding : findings) finding.severity = Severity::warning;
  return findings;
}

/// Whether that leaves out more. Each such cell gets a line in `notes`.
bool leave_out_blocked(const config::Project& edited, const Plan& plan, LeftOut& left_out,
                       std::vector<std::string>& notes) {
  bool more = false;
  for (const auto& cell : plan.cells) {
    if (!cell.is(Status::blocked) || cell.verdict->waived || !left_out.add(edited, cell)) continue;
    more = true;
    const auto& problem = cell.verdict->problems.front().message;
    notes.push_back(fmt::format("left out {}: {}", cell.id, first_line(problem)));
  }
  return more;
}

}  // namespace

Bump bump(const config::Project& project, const BumpRequest& request, const TryCells& try_cells) {
  // Each round of leaving out makes a cover choose other rows, which may be blocked too.
  constexpr int k_most_rounds = 32;
  auto target = BumpTarget::of(project, request);
  LeftOut left_out(project, target, request.selection);
  std::vector<std::string> passed_over;
  if (left_out.any() && target.action != BumpTarget::Action::copy && !target.pins.empty()) {
    target.pins.clear();
    passed_over.push_back(fmt::format("{} keeps {}, since rows outside the selection have it",
                                      project.versions_document.file, target.from));
  }
  Bump result;
  auto edited = edit(project, target, left_out, {}, result);
  if (try_cells) {
    std::vector<Diagnostic> repeats;
    std::set<std::string> unchanged;
    for (const auto& cell : matrix::make_cells(project, {}, repeats)) unchanged.insert(fingerprint_of(cell));
    const auto is_changed = [&](const Cell& cell) { return !unchanged.contains(fingerprint_of(cell)); };
    auto trial = try_cells(edited, is_changed);
    const auto follow_ups = request.axis == "torch" ? follow_ups_for(edited, trial) : FollowUps{};
    const auto try_again = [&] {
      edited = edit(project, target, left_out, follow_ups, result);
      trial = try_cells(edited, is_changed);
    };
    if (!follow_ups.changes.empty() || !follow_ups.spared.empty()) try_again();
    for (int round = 0; request.skip_blocked && round < k_most_rounds; ++round) {
      if (!leave_out_blocked(edited, trial.plan, left_out, passed_over) || left_out.all()) break;
      try_again();
    }
    result.plan = std::move(trial.plan);
  }
  for (const auto& notes :
       {passed_over, move_pins(project, edited, result.files), loose_ends(target, project, edited)})
    result.notes.insert(result.notes.end(), notes.begin(), notes.end());
  std::erase_if(result.files, [](const auto& file) { return file.second.empty(); });
  result.new_findings = new_findings(project, edited, result);
  return result;
}

}  // namespace cumatrix::upkeep
