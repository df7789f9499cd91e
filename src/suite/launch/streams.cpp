#include <fmt/format.h>

#include <array>
#include <chrono>
#include <functional>
#include <future>
#include <vector>

#include "suite/launch/chain.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

using std::chrono::microseconds;

/// What the cases of one check share.
struct StreamBench {
  explicit StreamBench(Context& of) : context(of), chain(of), resources(of), gate(of, resources) {
    int least = 0;
    int greatest = 0;
    driver().ctx_get_stream_priority_range(&least, &greatest);
    CUstream urgent = nullptr;
    driver().stream_create_with_priority(&urgent, CU_STREAM_NON_BLOCKING, greatest);
    resources.defer(driver().stream_destroy, urgent);
    int priority = 0;
    driver().stream_get_priority(urgent, &priority);
    context.expect_equal(greatest, priority, "a stream's priority");
    streams = {resources.stream(),   resources.stream(), resources.stream(CU_STREAM_DEFAULT), urgent,
               CU_STREAM_PER_THREAD, CU_STREAM_LEGACY};
  }

  Context& context;
  Chain chain;
  Resources resources;
  Gate gate;
  /// Two non-blocking, one blocking, one of high priority, and both default streams.
  std::array<CUstream, 6> streams{};
};

/// Makes the second stream wait for all that is on the first, and says how.
using HandOver = std::function<std::string(CUstream from, CUstream to, Random&)>;

/// The chain passes from stream to stream, all behind the gate: a link that does not wait runs first.
void relay(StreamBench& bench, Case& current, const HandOver& hand_over) {
  const std::size_t hops = 1 + current.index % 6;
  std::size_t at = current.random.below(bench.streams.size());
  current.size = hops;
  current.description = fmt::format("a kernel on stream {}", at);
  bench.chain.reset(current.random.next());
  const Gate::Closed closed = bench.gate.close(bench.streams[at]);
  bench.chain.add_kernel(bench.streams[at]);
  for (std::size_t hop = 0; hop < hops; ++hop) {
    const CUstream from = bench.streams[at];
    at = (at + 1 + current.random.below(bench.streams.size() - 1)) % bench.streams.size();
    current.description +=
        fmt::format(", {}, one on stream {}", hand_over(from, bench.streams[at], current.random), at);
    bench.chain.add_kernel(bench.streams[at], current.random.pick({Launcher::plain, Launcher::extended}));
  }
  bench.gate.expect_pending(driver().stream_query.attempt(bench.streams[at]), "a query of the last stream");
  closed.open();
  for (const CUstream stream : bench.streams) bench.context.wait(stream);
  bench.chain.expect_done("the chain of their updates");
}

void check_events(StreamBench& bench) {
  const std::array<unsigned, 3> flags{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING, CU_EVENT_BLOCKING_SYNC};
  std::vector<CUevent> events;
  for (const unsigned flag : flags) events.push_back(bench.resources.event(flag));
  bench.context.for_cases(72, [&](Case& current) {
    relay(bench, current, [&](CUstream from, CUstream to, Random& random) {
      const std::size_t which = random.below(events.size());
      driver().event_record(events[which], from);
      driver().stream_wait_event(to, events[which], 0);
      bench.gate.expect_pending(driver().event_query.attempt(events[which]), "a query of the event");
      return fmt::format("an event with flags {}", flags[which]);
    });
  });
}

void check_host_functions(StreamBench& bench) {
  bench.context.for_cases(2, [&](Case& current) {
    const bool callback = current.index % 2 == 1;
    current.description =
        callback ? "cuStreamAddCallback between kernels" : "cuLaunchHostFunc between kernels";
    const CUstream stream = bench.streams[0];
    bench.chain.reset(current.random.next());
    const Gate::Closed closed = bench.gate.close(stream, microseconds(500));
    for (int round = 0; round < 3; ++round) {
      bench.chain.add_kernel(stream);
      callback ? bench.chain.add_callback(stream) : bench.chain.add_host_function(stream);
    }
    bench.chain.add_kernel(stream);
    closed.open();
    bench.context.wait(stream);
    bench.chain.expect_done("the chain of their updates");
  });
}

/// Each call must return only when the work is done, which is a millisecond away.
void check_host_waits(StreamBench& bench) {
  const Driver& cu = driver();
  const CUstream stream = bench.streams[2];
  const CUevent start = bench.resources.event(CU_EVENT_DEFAULT);
  const CUevent end = bench.resources.event(CU_EVENT_DEFAULT);
  const CUevent sleeping = bench.resources.event(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
  const Region word = bench.resources.allocate(MemoryKind::device, 1);
  const Region pinned = bench.resources.allocate(MemoryKind::pinned, 1);
  std::uint8_t byte = 0;
  std::vector<std::pair<std::string, std::function<void()>>> waits{
      {"cuStreamSynchronize", [&] { cu.stream_synchronize(stream); }},
      {"cuEventSynchronize", [&] { cu.event_synchronize(end); }},
      {"cuEventSynchronize, sleeping", [&] { cu.event_synchronize(sleeping); }},
      {"cuCtxSynchronize", [&] { cu.ctx_synchronize(); }},
      // These work on the legacy stream, which follows the blocking one.
      {"cuMemcpyDtoH to pinned memory", [&] { cu.memcpy_dtoh(pinned.host, word.address, 1); }},
      {"cuMemcpyHtoD from pinned memory", [&] { cu.memcpy_htod(word.address, pinned.host, 1); }},
      {"cuMemcpy to pinned memory", [&] { cu.memcpy(pinned.address, word.address, 1); }},
      {"cuMemcpyDtoH to pageable memory", [&] { cu.memcpy_dtoh(&byte, word.address, 1); }}};
  if (cu.ctx_synchronize_v2)
    waits.emplace_back("cuCtxSynchronize of CUDA 13.0", [&] { cu.ctx_synchronize_v2(current_context()); });

  for (const auto& wait : waits) {
    bench.context.for_cases(1, [&](Case& current) {
      current.description = wait.first;
      bench.chain.reset(current.random.next());
      const auto before = std::chrono::steady_clock::now();
      cu.event_record(start, stream);
      bench.gate.delay(stream, microseconds(1000));
      bench.chain.add_kernel(stream);
      cu.event_record(end, stream);
      cu.event_record(sleeping, stream);
      wait.second();
      bench.chain.expect_done("the kernel's update when the call returned");

      bench.context.wait(stream);
      const std::chrono::duration<float, std::milli> around = std::chrono::steady_clock::now() - before;
      float elapsed = 0;
      current.index % 2 == 0 && cu.event_elapsed_time_v2 ? cu.event_elapsed_time_v2(&elapsed, start, end)
                                                         : cu.event_elapsed_time(&elapsed, start, end);
      expect(
          elapsed > 0.9F && elapsed < around.count() * 1.1F + 0.1F,
          fmt::format("events put a wait of 1 ms at {} ms, and the host at {} ms", elapsed, around.count()));
    });
  }
}

constexpr std::size_t k_part = 512;
using Enqueue = std::function<void(CUdeviceptr to, CUdeviceptr from)>;

/// A copy or a fill with zeros behind the gate, after a kernel that writes all that it reads and writes.
/// One that leaves its stream reads too early, or is written over.
void check_one_transfer(StreamBench& bench, CUstream stream, const std::string& call,
                        const Enqueue& enqueue) {
  Context& context = bench.context;
  context.for_cases(1, [&](Case& current) {
    current.description = call + " after a kernel";
    const std::uint64_t seed = current.random.next();
    const Buffer both(context, 2 * k_part);
    // The driver loads its own kernels for some of these on first use, which a closed gate would block.
    enqueue(both.address() + k_part, both.address());
    context.wait(stream);
    const Gate::Closed closed = bench.gate.close(stream);
    write_pattern(context, region_of(both), seed, stream);
    enqueue(both.address() + k_part, both.address());
    closed.open();
    context.wait(stream);

    Bytes expected = model_pattern(seed, k_part);
    const Bytes second = call.starts_with("cuMemcpy") ? expected : Bytes(k_part);
    expected.insert(expected.end(), second.begin(), second.end());
    both.expect(expected, "the source, then the destination");
  });
}

void check_transfer_order(StreamBench& bench) {
  constexpr CUmemorytype k_type = CU_MEMORYTYPE_DEVICE;
  const Driver& cu = driver();
  const CUstream stream = bench.streams[0];
  const Region host = bench.resources.allocate(MemoryKind::pinned, k_part);
  const auto box = [&]<typename Box>(Box described, CUdeviceptr to, CUdeviceptr from) {
    described.srcDevice = from;
    described.dstDevice = to;
    described.srcPitch = described.dstPitch = described.WidthInBytes = k_part;
    described.Height = 1;
    return described;
  };
  std::vector<std::pair<std::string, Enqueue>> transfers{
      {"cuMemcpyAsync", [&](auto to, auto from) { cu.memcpy_async(to, from, k_part, stream); }},
      {"cuMemcpyDtoDAsync", [&](auto to, auto from) { cu.memcpy_dtod_async(to, from, k_part, stream); }},
      {"cuMemcpyDtoHAsync and cuMemcpyHtoDAsync",
       [&](auto to, auto from) {
         cu.memcpy_dtoh_async(host.host, from, k_part, stream);
         cu.memcpy_htod_async(to, host.host, k_part, stream);
       }},
      {"cuMemcpy2DAsync",
       [&](auto to, auto from) {
         const auto described =
             box(CUDA_MEMCPY2D{.srcMemoryType = k_type, .dstMemoryType = k_type}, to, from);
         cu.memcpy_2d_async(&described, stream);
       }},
      {"cuMemcpy3DAsync",
       [&](auto to, auto from) {
         const auto described = box(CUDA_MEMCPY3D{.srcMemoryType = k_type,
                                                  .srcHeight = 1,
                                                  .dstMemoryType = k_type,
                                                  .dstHeight = 1,
                                                  .Depth = 1},
                                    to, from);
         cu.memcpy_3d_async(&described, stream);
       }},
      {"cuMemsetD8Async", [&](auto to, auto) { cu.memset_d8_async(to, 0, k_part, stream); }},
      {"cuMemsetD16Async", [&](auto to, auto) { cu.memset_d16_async(to, 0, k_part / 2, stream); }},
      {"cuMemsetD32Async", [&](auto to, auto) { cu.memset_d32_async(to, 0, k_part / 4, stream); }},
      {"cuMemsetD2D8Async", [&](auto to, auto) { cu.memset_2d8_async(to, k_part, 0, k_part, 1, stream); }},
      {"cuMemsetD2D16Async",
       [&](auto to, auto) { cu.memset_2d16_async(to, k_part, 0, k_part / 2, 1, stream); }},
      {"cuMemsetD2D32Async",
       [&](auto to, auto) { cu.memset_2d32_async(to, k_part, 0, k_part / 4, 1, stream); }}};

  std::size_t size = k_part;
  std::size_t index = 0;
  std::size_t failed = 0;
  CUmemcpyAttributes in_order{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  if (cu.memcpy_batch_async) {
    transfers.emplace_back("cuMemcpyBatchAsync of CUDA 12.8", [&](auto to, auto from) {
      cu.memcpy_batch_async(&to, &from, &size, 1, &in_order, &index, 1, &failed, stream);
    });
  }
  if (cu.memcpy_batch_async_v2) {
    transfers.emplace_back("cuMemcpyBatchAsync of CUDA 13.0", [&](auto to, auto from) {
      cu.memcpy_batch_async_v2(&to, &from, &size, 1, &in_order, &index, 1, stream);
    });
  }
  for (const auto& [call, enqueue] : transfers) check_one_transfer(bench, stream, call, enqueue);
}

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

}  // namespace

void check_streams(Context& context) {
  require_capabilities(context);
  StreamBench bench(context);
  check_events(bench);
  check_host_functions(bench);
  check_host_waits(bench);
  check_transfer_order(bench);
  check_many_threads(context);
}

void check_value_waits(Context& context) {
  require_capabilities(context);
  StreamBench bench(context);
  const Region flags = bench.resources.allocate(MemoryKind::pinned, 8 * sizeof(std::uint64_t));
  auto* const words = reinterpret_cast<volatile std::uint64_t*>(flags.host);
  context.for_cases(12, [&](Case& current) {
    // A wait whose write went missing would never end, so the host writes the values too in the end.
    WideWords awaited;
    const auto release = [&] {
      for (std::size_t i = 0; i < awaited.size(); ++i) words[i] = awaited[i];
    };
    try {
      relay(bench, current, [&](CUstream from, CUstream to, Random& random) {
        const bool wide = random.one_in(2);
        const unsigned test =
            random.pick({CU_STREAM_WAIT_VALUE_GEQ, CU_STREAM_WAIT_VALUE_EQ, CU_STREAM_WAIT_VALUE_AND});
        // The low half of a wide value is 0, as in the flag: a wait that looks only there passes at once.
        const std::uint64_t value = std::uint64_t{1 + random.below(1U << 30)} << (wide ? 32 : 0);
        const CUdeviceptr flag = flags.address + awaited.size() * sizeof value;
        words[awaited.size()] = 0;
        awaited.push_back(value);
        if (wide) {
          driver().stream_write_value64(from, flag, value, 0);
          driver().stream_wait_value64(to, flag, value, test);
        } else {
          driver().stream_write_value32(from, flag, static_cast<cuuint32_t>(value), 0);
          driver().stream_wait_value32(to, flag, static_cast<cuuint32_t>(value), test);
        }
        return fmt::format("a {}-bit wait with flags {}", wide ? 64 : 32, test);
      });
    } catch (...) {
      release();
      throw;
    }
    context.expect_bytes(bytes_of(awaited), {flags.host, bytes_of(awaited).size()}, "the values written");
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
