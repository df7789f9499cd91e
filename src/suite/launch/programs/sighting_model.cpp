#include "suite/launch/programs/sighting_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "suite/buffer.hpp"
#include "suite/launch/programs/work_cases.hpp"

namespace cumatrix::suite {
namespace {

Bytes kernel_slot(const Work& work) {
  const Shape& shape = work.shape;
  std::uint32_t term = work.variant ? ~work.term : work.term;
  for (const unsigned side : {shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y,
                              shape.block.z, shape.shared}) {
    term = (term + side) * 2654435761U;
  }
  Bytes slot(k_slot_size);
  for (std::uint32_t i = 0; i < k_slot_size; ++i)
    slot[i] = static_cast<std::uint8_t>((i * i + 78 * i + 77) * (term | 1) / (1U << 25));
  return slot;
}

/// Whether `mark` shows that `run` is over. Only kernels and host functions count their runs.
bool shows(const Script& script, const Run& run, std::uint8_t mark) {
  return script.works[run.work].looks() ? mark > run.number : mark != k_poison;
}

std::string name_of_run(const Script& script, const Run& run) {
  return name_of_work(script, run.work) + (run.number > 0 ? fmt::format(" (run {})", run.number + 1) : "");
}

}  // namespace

Bytes constant_slot() {
  return kernel_slot({});
}

Bytes slot_after(const Script& script, std::size_t index) {
  const Work& work = script.works[index];
  if (work.verb == Verb::kernel) return kernel_slot(work);
  Bytes slot(k_slot_size, k_poison);
  if (work.verb == Verb::fill) model_slot(work.box, {}, slot);
  if (work.verb == Verb::copy)
    model_slot(work.box, work.source == k_constant_slot ? constant_slot() : slot_after(script, work.source),
               slot);
  if (work.verb == Verb::write) {
    if (work.variant) std::memcpy(slot.data(), &work.term, sizeof work.term);
    std::memcpy(&slot[k_value_offset], &work.value, work.wide ? 8 : 4);
  }
  return slot;
}

std::size_t mark_offset(ByteView slot) {
  return slot.rend() -
         std::find_if(slot.rbegin(), slot.rend(), [](std::uint8_t byte) { return byte != k_poison; }) - 1;
}

bool can_see(const Work& work, bool from_host) {
  return work.looks() || (from_host ? on_host(work.place) : work.place != MemoryKind::pageable);
}

std::optional<std::string> judge_host_view(const Script& script, const RunSet& done, const Marks& marks) {
  for (const std::size_t index : members(done)) {
    const Run& run = script.runs[index];
    if (can_see(script.works[run.work], true) && !shows(script, run, marks[run.work]))
      return name_of_run(script, run) + " was not over";
  }
  return std::nullopt;
}

std::optional<std::string> judge_order(const Script& script, const Board& board) {
  for (std::size_t work = 0; work < script.works.size(); ++work) {
    const auto runs = std::count_if(script.runs.begin(), script.runs.end(),
                                    [&](const Run& run) { return run.work == work; });
    if (script.works[work].looks() && board.runs[work] != runs) {
      return fmt::format("the number of runs of {} is {}, expected {}", name_of_work(script, work),
                         board.runs[work], runs);
    }
  }
  for (const Run& later : script.runs) {
    for (const std::size_t index : members(later.before)) {
      const Run& earlier = script.runs[index];
      const auto sees = [&](const Run& witness, std::size_t moment, const Run& other) -> std::optional<bool> {
        const Work& work = script.works[witness.work];
        if (!work.looks() || !can_see(script.works[other.work], work.verb == Verb::host)) return std::nullopt;
        return shows(script, other, board.seen[witness.work][witness.number][moment][other.work]);
      };
      // A mark that does not count cannot tell a later run from the first.
      const bool tells = later.number == 0 || script.works[later.work].looks();
      if (sees(later, 0, earlier) == false || (tells && sees(earlier, 1, later) == true))
        return fmt::format("{} did not wait for {}", name_of_run(script, later),
                           name_of_run(script, earlier));
    }
  }
  return std::nullopt;
}

}  // namespace cumatrix::suite
