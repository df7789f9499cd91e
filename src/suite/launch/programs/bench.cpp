#include "suite/launch/programs/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "suite/buffer.hpp"
#include "suite/launch/gate.hpp"
#include "suite/launch/programs/sighting_model.hpp"
#include "suite/launch/programs/work_cases.hpp"

namespace cumatrix::suite {
namespace {

using GateClock = std::chrono::steady_clock;

constexpr std::size_t k_arena_size = (k_constant_slot + 1) * k_slot_size;
/// Several times what a kernel or a copy takes to start and to leave its mark.
constexpr std::chrono::microseconds k_time_to_overtake{50};
/// Longer than the host takes to enter a call.
constexpr std::chrono::nanoseconds k_linger_for_host = std::chrono::microseconds(300);
constexpr std::uint8_t k_wide_open = 0xFF;

/// Whether `holds` came true in time.
template <typename Condition>
bool spin_until(const Condition& holds, std::chrono::nanoseconds limit) {
  for (const auto end = GateClock::now() + limit; !holds();) {
    if (GateClock::now() > end) return false;
  }
  return true;
}

void spin(std::chrono::nanoseconds duration) {
  spin_until([] { return false; }, duration);
}

}  // namespace

ProgramBench::ProgramBench(Context& context, const Features& features)
    : m_context(context),
      m_resources(context),
      m_kernels{context.kernel("launch_witness", "witness_a"), context.kernel("launch_witness", "witness_b")},
      m_board(m_resources.allocate(MemoryKind::pinned, sizeof(Board))),
      m_landing(m_resources.allocate(MemoryKind::pinned, k_arena_size * features.places.size())),
      m_launches_block(launches_block()) {
  int least = 0;
  int greatest = 0;
  driver().ctx_get_stream_priority_range(&least, &greatest);
  const auto urgent = [&](unsigned flags) {
    CUstream stream = nullptr;
    driver().stream_create_with_priority(&stream, flags, greatest);
    m_resources.defer(driver().stream_destroy, stream);
    return stream;
  };
  m_streams = {m_resources.stream(),
               m_resources.stream(),
               m_resources.stream(CU_STREAM_DEFAULT),
               urgent(CU_STREAM_NON_BLOCKING),
               urgent(CU_STREAM_DEFAULT),
               CU_STREAM_PER_THREAD,
               CU_STREAM_LEGACY};
  for (std::size_t work = 0; work < k_most_works; ++work) m_witnesses[work] = {this, work};
  std::vector<MemoryKind> kinds = features.places;
  kinds.push_back(MemoryKind::pageable);
  for (const MemoryKind kind : kinds) {
    m_arenas[kind] = m_resources.allocate(kind, k_arena_size);
    upload(context, slot(kind, k_constant_slot), constant_slot());
  }
}

Region ProgramBench::slot(MemoryKind kind, std::size_t work) const {
  return m_arenas.at(kind).part(work * k_slot_size, k_slot_size);
}

void ProgramBench::witness(void* data) {
  const auto [bench, work, by_second] = *static_cast<Witness*>(data);
  Board& board = bench->board();
  const std::uint8_t runs = shared(board.runs, work);
  const std::size_t run = std::min<std::size_t>(runs, k_most_runs - 1);
  board.seen[work][run][0] = bench->host_view();
  shared(board.arrived, work) = static_cast<std::uint8_t>(run + 1);
  const auto opened = [&, work = work] {
    if (shared(board.open, work) > run) return true;
    std::this_thread::yield();
    return false;
  };
  spin_until(opened, std::chrono::nanoseconds(board.limit));
  spin(std::chrono::nanoseconds(shared(board.linger, work)));
  board.seen[work][run][1] = bench->host_view();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  shared(board.runs, work) = runs + 1;
}

void ProgramBench::second_witness(void* data) {
  static_cast<Witness*>(data)->by_second = true;
  witness(data);
}

void ProgramBench::prepare(const Script& script, std::chrono::nanoseconds limit) {
  m_script = &script;
  m_expected.clear();
  m_host_marks.clear();
  const std::size_t used = std::max<std::size_t>(script.works.size(), 1) * k_slot_size;
  for (const auto& [kind, arena] : m_arenas) {
    if (arena.host) std::memset(arena.host, k_poison, used);
    if (!arena.host) driver().memset_d8_async(arena.address, k_poison, used, m_context.stream());
  }
  Board& board = this->board();
  std::memset(&board, 0, sizeof board);
  board.limit = limit.count();
  for (std::size_t index = 0; index < script.works.size(); ++index) {
    const Work& work = script.works[index];
    const Bytes& expected = m_expected.emplace_back(slot_after(script, index));
    const Region mark = work.looks() ? m_board.part(offsetof(Board, runs) + index, 1)
                                     : slot(work.place, index).part(mark_offset(expected), 1);
    if (can_see(work, false)) board.marks[index] = mark.address;
    m_host_marks.push_back(mark.host);
    m_witnesses[index].by_second = false;
    board.open[index] = work.gated && !m_launches_block ? 0 : k_wide_open;
  }
  m_context.wait();
}

Marks ProgramBench::host_view() const {
  Marks marks{};
  for (std::size_t work = 0; work < m_host_marks.size(); ++work) {
    if (m_host_marks[work]) marks[work] = *m_host_marks[work];
  }
  return marks;
}

std::vector<const Run*> ProgramBench::closed_gates(std::size_t runs) const {
  std::vector<const Run*> closed;
  for (const Run& run : std::span(m_script->runs).first(runs)) {
    if (board().open[run.work] <= run.number) closed.push_back(&run);
  }
  return closed;
}

void ProgramBench::open(const Run& run) const {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  shared(board().open, run.work) = static_cast<std::uint8_t>(run.number + 1);
}

void ProgramBench::open_in_turn(std::size_t runs, Random& random) {
  for (auto closed = closed_gates(runs); !closed.empty(); closed = closed_gates(runs)) {
    const auto reached = [&](const Run* run) { return shared(board().arrived, run->work) > run->number; };
    const auto any_reached = [&] { return std::any_of(closed.begin(), closed.end(), reached); };
    if (!spin_until(any_reached, 4 * k_time_to_overtake)) {
      // Windows' display driver holds work back until it is asked about it.
      for (const CUstream stream : m_streams) driver().stream_query.attempt(stream);
      if (!spin_until(any_reached, std::chrono::nanoseconds(board().limit)))
        return open_for_wait(runs, {}, random);
    }
    spin(k_time_to_overtake);
    std::erase_if(closed, [&](const Run* run) { return !reached(run); });
    open(*closed[random.below(static_cast<std::uint32_t>(closed.size()))]);
  }
}

void ProgramBench::open_for_wait(std::size_t runs, const RunSet& awaited, Random& random) {
  const std::vector<const Run*> closed = closed_gates(runs);
  std::vector<const Run*> choices = closed;
  std::erase_if(choices, [&](const Run* run) { return !awaited[run - m_script->runs.data()]; });
  if (!choices.empty()) {
    const Run& chosen = *choices[random.below(static_cast<std::uint32_t>(choices.size()))];
    shared(board().linger, chosen.work) = k_linger_for_host.count();
  }
  for (const Run* run : closed) open(*run);
}

void ProgramBench::release() noexcept {
  for (std::size_t work = 0; work < m_script->works.size(); ++work) {
    shared(board().open, work) = k_wide_open;
    if (m_script->works[work].verb == Verb::write)
      std::memcpy(slot(MemoryKind::pinned, work).host, m_expected[work].data(), k_slot_size);
  }
}

void ProgramBench::judge() {
  const Script& script = *m_script;
  if (const auto wrong = judge_order(script, board())) throw Failure(*wrong);
  if (script.works.empty()) return;

  std::map<MemoryKind, const std::uint8_t*> found;
  std::uint8_t* landing = m_landing.host;
  for (const auto& [kind, arena] : m_arenas) {
    found[kind] = arena.host ? arena.host : landing;
    if (arena.host) continue;
    driver().memcpy_dtoh_async(landing, arena.address, script.works.size() * k_slot_size, m_context.stream());
    landing += k_arena_size;
  }
  m_context.wait();

  std::bitset<k_most_works> ran;
  for (const Run& run : script.runs) ran.set(run.work);
  const Bytes untouched(k_slot_size, k_poison);
  for (std::size_t index = 0; index < script.works.size(); ++index) {
    const Work& work = script.works[index];
    if (ran[index] && m_witnesses[index].by_second != work.second_function())
      throw Failure(name_of_work(script, index) + " ran another function");
    // A block of its own is read by the copy before it is freed.
    if (work.block_size != 0) continue;
    m_context.expect_bytes(
        ran[index] ? m_expected[index] : untouched, {found.at(work.place) + index * k_slot_size, k_slot_size},
        "the slot of " + name_of_work(script, index) + (ran[index] ? "" : ", which must not run"));
  }
}

}  // namespace cumatrix::suite
