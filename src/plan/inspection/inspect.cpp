#include "plan/inspection/inspect.hpp"

#include <algorithm>
#include <deque>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/checks/waivers.hpp"

namespace cumatrix::plan {
namespace {

using checks::Library;
using checks::WheelFacts;

/// A library or a wheel over this many packed bytes is a large one.
constexpr std::uint64_t k_large = 32 << 20;

/// The wheels of a step, and all else that their links depend on. Cells that agree in it share one.
struct Stack {
  std::vector<const WheelFacts*> wheels;
  Declared declared;
  std::vector<const WheelFacts*> subjects;  ///< Those whose binaries are judged.
  checks::Findings found;
};

class Stacks {
public:
  std::deque<Stack> all;

  /// Those in which the cell runs something, and its last.
  std::vector<const Stack*> add(const Cell& cell, const Resolution& resolution, WheelShelf& shelf) {
    const auto& declared = cell.declared;
    auto& known = m_by_resolution[{&resolution, declared.cuda + (declared.local_toolkit ? "+" : "")}];
    known.resize(resolution.steps.size());
    std::vector<const Stack*> stacks;
    for (std::size_t i = 0; i < resolution.steps.size(); ++i) {
      const auto& step = cell.steps[i];
      if (!step.suite && step.run.empty() && !step.fresh && &step != &cell.closing_step()) continue;
      if (!known[i]) {
        Stack stack{.declared = declared};
        for (const auto& package : resolution.steps[i].environment)
          stack.wheels.push_back(shelf.add(package, cell, resolution));
        known[i] = !stacks.empty() && stacks.back()->wheels == stack.wheels
                       ? stacks.back()
                       : &all.emplace_back(std::move(stack));
      }
      if (stacks.empty() || stacks.back() != known[i]) stacks.push_back(known[i]);
    }
    return stacks;
  }

private:
  std::map<std::pair<const Resolution*, std::string>, std::vector<const Stack*>> m_by_resolution;
};

std::vector<Library> libraries_of(const WheelFacts& wheel) {
  std::vector<Library> libraries;
  if (!wheel.contents.directory) return libraries;
  for (const auto& member : wheel.contents.directory->members) {
    if (member.is_library()) libraries.push_back({&wheel, &member});
  }
  return libraries;
}

/// Downloads are limited, so the wheels most likely to be at fault go first: ours, then small extensions.
int turn_of(const WheelFacts& wheel) {
  if (wheel.ours) return 0;
  std::uint64_t bytes = 0;
  for (const auto& library : libraries_of(wheel)) bytes += library.member->span;
  return bytes <= k_large && !wheel.package.name.starts_with("nvidia-") ? 1 : 2;
}

void admit_subjects(std::deque<Stack>& stacks, int turn, WheelShelf& shelf) {
  std::vector<Library> wanted;
  std::map<const WheelFacts*, int> turns;
  for (auto& stack : stacks) {
    for (const auto* wheel : stack.wheels) {
      if (turn == 0 && !wheel->ours) continue;
      const auto [entry, is_new] = turns.try_emplace(wheel);
      if (is_new) entry->second = turn_of(*wheel);
      if (entry->second != turn) continue;
      stack.subjects.push_back(wheel);
      if (is_new && !wheel->package.index.empty())
        std::ranges::copy(libraries_of(*wheel), std::back_inserter(wanted));
    }
  }
  if (!wanted.empty()) shelf.read(std::move(wanted));
}

void follow_links(std::deque<Stack>& stacks, WheelShelf& shelf) {
  std::vector<Stack*> open;
  for (auto& stack : stacks) open.push_back(&stack);
  while (!open.empty()) {
    std::vector<Library> wanted;
    bool has_large = false;
    for (auto* stack : std::exchange(open, {})) {
      stack->found = {};
      auto next = checks::check_links(stack->subjects, stack->wheels, stack->declared, stack->found);
      if (!next.empty()) open.push_back(stack);
      // Large ones for one stack at a time: what may be downloaded then settles some, not half of each.
      const auto is_large = [](const Library& library) { return library.member->span > k_large; };
      if (has_large && shelf.is_limited()) std::erase_if(next, is_large);
      has_large |= std::ranges::any_of(next, is_large);
      wanted.insert(wanted.end(), next.begin(), next.end());
    }
    if (!wanted.empty()) shelf.read(std::move(wanted));
  }
}

void say_what_was_not_read(Stack& stack) {
  std::map<std::string, std::vector<std::string>> unlisted, unread;
  for (const auto* wheel : stack.wheels) {
    if (wheel->contents.directory) continue;
    const auto& name = wheel->package.name;
    if (wheel->ours) {
      stack.found.add(checks::finding(checks::Kind::damaged_wheel,
                                      wheel->package.file + " cannot be installed: " + wheel->unread.at(""),
                                      "build it again", {name}));
    } else if (stack.wheels.size() > 1) {
      unlisted[wheel->unread.at("")].push_back(name);
    }
  }
  for (const auto* wheel : stack.subjects) {
    if (!wheel->ours && !wheel->unread.empty())
      unread[wheel->unread.begin()->second].push_back(wheel->package.name);
  }
  for (const auto& [reason, names] : unlisted)
    stack.found.add(checks::not_inspected("file clashes", reason, "`run` will make it", names));
  for (const auto& [reason, names] : unread)
    stack.found.add(
        checks::not_inspected("other makers' binaries", reason, "not all read: " + join(names, ", "), names));
}

void judge_cell(Cell& cell, const std::vector<const Stack*>& stacks, const WheelShelf& shelf,
                const HardwareFacts& hardware, Date today) {
  auto& verdict = *cell.verdict;
  checks::Findings found{std::move(verdict.problems), std::move(verdict.warnings)};
  cell.declared.code_cuda = 0;
  cell.declared.code_of.clear();
  for (const auto* stack : stacks) {
    for (const auto& problem : stack->found.problems) found.add(problem);
    for (const auto& warning : stack->found.warnings) {
      const auto* failure = shelf.failure_in(warning.message);
      failure ? found.add(checks::finding(checks::Kind::index_failure, *failure)) : found.warn(warning);
    }
    for (const auto* wheel : stack->subjects) {
      checks::check_members(*wheel, cell, found);
      const auto need = checks::check_device_code(*wheel, cell.declared, hardware, found);
      // Any driver that runs the row's toolkit knows the first CUDA of its major.
      const int given = CudaVersion::parse(cell.declared.cuda).value_or(CudaVersion{12}).major * 1000;
      if (need.cuda <= std::max(cell.declared.code_cuda, given) ||
          checks::runs_in_spite_of(
              cell, checks::finding(checks::Kind::no_device_code, {}, {}, {wheel->package.name}), today))
        continue;
      cell.declared.code_cuda = need.cuda;
      cell.declared.code_of = need.code;
    }
  }
  std::ranges::stable_partition(found.problems, std::not_fn(checks::is_doubt));
  verdict.status = checks::status_with(found.problems, verdict.status == Status::pending);
  verdict.problems = std::move(found.problems);
  verdict.warnings = std::move(found.warnings);
}

}  // namespace

void inspect_cells(std::vector<Cell>& cells, const std::vector<std::shared_ptr<Resolution>>& resolutions,
                   WheelShelf& shelf, Inspect whose, const HardwareFacts& hardware, Date today) {
  if (whose == Inspect::none) return;
  Stacks stacks;
  std::vector<std::vector<const Stack*>> by_cell(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!resolutions[i]->problem) by_cell[i] = stacks.add(cells[i], *resolutions[i], shelf);
  }
  shelf.wait_for_directories();
  for (int turn = 0; turn <= (whose == Inspect::all ? 2 : 0); ++turn) {
    admit_subjects(stacks.all, turn, shelf);
    follow_links(stacks.all, shelf);
  }
  for (auto& stack : stacks.all) {
    checks::check_clashes(stack.wheels, stack.declared.os, stack.found);
    say_what_was_not_read(stack);
  }
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!by_cell[i].empty()) judge_cell(cells[i], by_cell[i], shelf, hardware, today);
  }
}

}  // namespace cumatrix::plan
