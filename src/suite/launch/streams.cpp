#include <fmt/format.h>

#include <chrono>
#include <future>
#include <vector>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {

void check_many_threads(Context& context) {
  context.for_cases(1, [&](Case& current) {
    constexpr std::size_t k_threads = 8;
    constexpr std::uint64_t k_links = 64;
    current.description = fmt::format("{} host threads, each with a stream of its own", k_threads);
    WideWords states(k_threads);
    for (std::uint64_t& state : states) state = current.random.next();
    const Buffer words(context, bytes_of(states));
    const CUfunction advance = context.kernel("launch", "advance");

    std::vector<std::future<void>> threads;
    for (std::size_t thread = 0; thread < k_threads; ++thread) {
      threads.push_back(std::async(std::launch::async, [&, thread] {
        driver().ctx_set_current(context.gpu().handle);
        Resources own(context);
        const CUstream stream = thread % 2 == 0 ? own.stream() : CU_STREAM_PER_THREAD;
        for (std::uint64_t link = 0; link < k_links; ++link) {
          context.launch(advance, {.stream = stream}, words.address() + thread * sizeof link, link + thread);
          states[thread] = model_advance(states[thread], link + thread);
        }
        context.wait(stream);
      }));
    }
    for (auto& thread : threads) thread.get();
    words.expect(bytes_of(states), "the chains, 8 bytes a thread");
  });
}

void check_latency(Context& context) {
  constexpr std::uint64_t k_launches = 500;
  constexpr std::uint64_t k_round_trips = 100;
  std::uint64_t state = context.random().next();
  const Buffer word(context, bytes_of(WideWords{state}));
  const CUfunction advance = context.kernel("launch", "advance");
  const auto each = [&](std::uint64_t count, bool wait) {
    const auto start = std::chrono::steady_clock::now();
    for (std::uint64_t term = 0; term < count; ++term) {
      context.launch(advance, {}, word.address(), term);
      state = model_advance(state, term);
      if (wait) context.wait();
    }
    context.wait();
    context.count(count);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(count);
  };
  each(k_round_trips, false);
  context.figure("launch and wait", each(k_round_trips, true), "us");
  context.figure("launch, back to back", each(k_launches, false), "us");
  word.expect(bytes_of(WideWords{state}), "the chain of their updates");
}

}  // namespace cumatrix::suite
