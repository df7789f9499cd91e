#include "upkeep/loose_ends.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/expand.hpp"

namespace cumatrix::upkeep {
namespace {

std::string place_of(const MatrixEntry& entry) {
  return entry.tier + " on " + Target::of(entry).platform.name();
}

/// "GPU v100" and the like.
std::map<std::string, std::set<std::string>> values_by_group(const config::Project& project) {
  std::map<std::string, std::set<std::string>> values;
  for (const auto& entry : matrix::expand(project)) {
    auto& here = values[place_of(entry)];
    for (const auto* pairs : {&entry.row.keys, &entry.row.env}) {
      for (const auto& [key, value] : *pairs) {
        if (key != row_key::py_ver) here.insert(fmt::format("{} {}", key, value));
      }
    }
  }
  return values;
}

/// The oldest Python's rows are often the only ones with an old GPU or driver.
void note_lost_values(const config::Project& before, const config::Project& after,
                      std::vector<std::string>& notes) {
  const auto left = values_by_group(after);
  for (auto [group, lost] : values_by_group(before)) {
    const auto kept = left.find(group);
    if (kept == left.end()) {
      notes.push_back(group + " has no row left");
      continue;
    }
    std::erase_if(lost, [&](const std::string& value) { return kept->second.contains(value); });
    if (lost.empty()) continue;
    notes.push_back(
        fmt::format("{} has no row left with {}", group, list_in_words({lost.begin(), lost.end()}, "or")));
  }
}

/// An exclude such as '13.0.*' means something else once the version has moved.
void note_changed_counts(const config::Project& before, const config::Project& after,
                         std::vector<std::string>& notes) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> counts;
  for (const auto& entry : matrix::expand(before)) ++counts[place_of(entry)].first;
  for (const auto& entry : matrix::expand(after)) ++counts[place_of(entry)].second;
  for (const auto& [group, count] : counts) {
    if (count.first == count.second) continue;
    notes.push_back(fmt::format("{} goes from {} to {}: look at its excludes", group,
                                count_of(count.first, "cell"), count.second));
  }
}

/// An exclude may name one of the two Pythons in a way that cannot be copied, as '3.13*' does.
void note_unlike_copies(const BumpTarget& target, const config::Project& after,
                        std::vector<std::string>& notes) {
  std::map<Location, std::pair<std::size_t, std::size_t>> counts;
  for (const auto& entry : matrix::expand(after)) {
    const auto python = entry.row.get(target.key);
    counts[entry.origin].first += python == target.from ? 1 : 0;
    counts[entry.origin].second += python == target.to ? 1 : 0;
  }
  const auto has_both = [&](const auto& axis) {
    const auto python_of = [&](const Row& row) { return row.get(target.key); };
    return std::ranges::count(axis.values, target.from, python_of) > 0 &&
           std::ranges::count(axis.values, target.to, python_of) > 0;
  };
  for (const auto& block : after.matrix.blocks) {
    const auto [old, added] = counts[block.entry.origin];
    if (!block.product || block.product->excludes.empty() || block.product->cover || old == added) continue;
    // A block with only one Python is copied whole.
    if (std::ranges::none_of(block.product->axes, has_both)) continue;
    notes.push_back(fmt::format("{}: this block has {} of {} and {} of {}: look at its excludes",
                                block.entry.origin.to_string(), count_of(old, "cell"), target.from, added,
                                target.to));
  }
}

void note_other_builds(const std::string& python, const config::Project& after,
                       std::vector<std::string>& notes) {
  std::set<std::string> builds;
  for (const auto& entry : matrix::expand(after)) {
    const auto text = entry.row.get(row_key::py_ver);
    if (text.starts_with(python + ".") || text == python + "t") builds.insert(text);
  }
  for (const auto& build : builds)
    notes.push_back(fmt::format("the rows of PY_VER {} stay; bump them by that name", build));
}

void note_previous_build(const BumpTarget& target, const config::Project& after,
                         std::vector<std::string>& notes) {
  const auto previous = after.versions.text(rules::Versions::k_previous_build);
  const auto major = [](const std::string& text) {
    return CudaVersion::parse(text).value_or(CudaVersion{}).major;
  };
  if (previous.empty() || major(previous) >= major(target.from) || major(target.from) >= major(target.to))
    return;
  notes.push_back(
      fmt::format("the previous major's pin stays at {0}; to move it: cumatrix bump cuda {1} --from {0}",
                  previous, target.from));
}

}  // namespace

std::vector<std::string> loose_ends(const BumpTarget& target, const config::Project& before,
                                    const config::Project& after) {
  std::vector<std::string> notes;
  if (target.key == row_key::cuda_ver) note_previous_build(target, after, notes);
  if (target.action == BumpTarget::Action::move) note_changed_counts(before, after, notes);
  if (target.action == BumpTarget::Action::copy) note_unlike_copies(target, after, notes);
  if (target.action == BumpTarget::Action::drop) note_lost_values(before, after, notes);
  if (target.key == row_key::py_ver && target.action != BumpTarget::Action::copy)
    note_other_builds(target.from, after, notes);
  return notes;
}

}  // namespace cumatrix::upkeep
