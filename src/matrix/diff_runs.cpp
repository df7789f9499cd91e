#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/diff.hpp"
#include "matrix/change_list.hpp"

namespace cumatrix::matrix {
namespace {

/// Of a name that comes twice, a failure counts.
Named outcomes_by_test(const Tested& tested) {
  Named outcomes;
  for (const auto& [outcome, names] : tested.tests) {
    for (const auto& name : names) {
      if (auto& known = outcomes[name]; known != "failed") known = outcome;
    }
  }
  return outcomes;
}

struct RunChanges {
  ChangeList tests, counts, packages, machines;
  std::size_t moved_unseen = 0;

  /// What moved is of interest only where the results did.
  void compare(const Tested& before, const Tested& after, const std::string& id, bool changed) {
    const auto old = outcomes_by_test(before), current = outcomes_by_test(after);
    for (const auto& [name, now] : current) {
      const auto was = old.find(name);
      if (was == old.end() ? now != "failed" : was->second == now) continue;
      tests.compare(was == old.end() ? Named{} : Named{*was}, {{name, now}}, id);
      changed = true;
    }
    // New tests can make up the count.
    for (const auto& [name, was] : old) {
      if (current.contains(name) || was == "skipped") continue;
      tests.compare({{name, was}}, {}, id);
      changed = true;
    }
    for (const auto& [step, count] : before.ran) {
      const int now = after.ran.contains(step) ? after.ran.at(step) : 0;
      if (now >= count) continue;
      counts.compare({{"step " + step, std::to_string(count)}}, {{"step " + step, std::to_string(now)}}, id);
      changed = true;
    }
    if (!changed) {
      moved_unseen += before.packages != after.packages ? 1 : 0;
      return;
    }
    packages.compare(before.packages, after.packages, id);
    machines.compare(before.machine, after.machine, id);
  }
};

}  // namespace

Diff diff(const RunRecord& before, const RunRecord& after) {
  Diff result;
  ChangeList outcomes;
  RunChanges changes;
  std::size_t unrecorded = 0;
  for (const auto& now : after.cells) {
    const auto old = std::ranges::find(before.cells, now.id, &CellRecord::id);
    if (!now.ok && (old == before.cells.end() || old->ok)) result.newly_failed.push_back(now.id);
    if (old == before.cells.end()) {
      result.added.push_back(now.id);
      continue;
    }
    outcomes.compare({{"outcome", old->outcome}}, {{"outcome", now.outcome}}, now.id);
    if (old->tested && now.tested) {
      changes.compare(*old->tested, *now.tested, now.id, old->outcome != now.outcome);
    } else {
      ++unrecorded;
    }
  }
  for (const auto& old : before.cells) {
    if (std::ranges::count(after.cells, old.id, &CellRecord::id) == 0) result.removed.push_back(old.id);
  }
  if (unrecorded > 0) {
    result.remarks.push_back(fmt::format("Only the outcome is compared for {}, whose tests a report lacks.",
                                         count_of(unrecorded, "cell")));
  }
  if (changes.moved_unseen > 0) {
    result.remarks.push_back(
        fmt::format("Packages moved in {} with the same results; a diff of the plans lists them.",
                    count_of(changes.moved_unseen, "cell")));
  }
  result.verdicts = outcomes.changes();
  result.tests = changes.tests.changes();
  result.counts = changes.counts.changes();
  result.packages = changes.packages.changes();
  result.machines = changes.machines.changes();
  return result;
}

}  // namespace cumatrix::matrix
