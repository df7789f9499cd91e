#include <fmt/format.h>

#include <functional>
#include <future>
#include <utility>
#include <vector>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {
namespace {

std::int64_t stream_id(StreamFlavour flavour, CUstream stream) {
  unsigned long long id = 0;
  driver(flavour).stream_get_id(stream, &id);
  return static_cast<std::int64_t>(id);
}

void check_stream_ids(Context& context) {
  const auto null_ids = [] {
    return std::pair(stream_id(StreamFlavour::legacy, nullptr),
                     stream_id(StreamFlavour::per_thread, nullptr));
  };
  const auto [legacy, per_thread] = null_ids();
  const auto elsewhere = std::async(std::launch::async, [&] {
                           driver().ctx_set_current(context.gpu().handle);
                           return null_ids();
                         }).get();
  for (const StreamFlavour flavour : {StreamFlavour::legacy, StreamFlavour::per_thread}) {
    context.expect_equal(stream_id(flavour, CU_STREAM_LEGACY), legacy,
                         "the id of the legacy flavour's null stream");
    context.expect_equal(stream_id(flavour, CU_STREAM_PER_THREAD), per_thread,
                         "the id of the per-thread flavour's null stream");
    for (const CUstream stream : {CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}) {
      unsigned flags = CU_STREAM_NON_BLOCKING;
      int priority = -1;
      CUcontext owner = nullptr;
      driver(flavour).stream_get_flags(stream, &flags);
      driver(flavour).stream_get_priority(stream, &priority);
      driver(flavour).stream_get_ctx(stream, &owner);
      expect(
          flags == CU_STREAM_DEFAULT && priority == 0 && owner == context.gpu().handle,
          fmt::format("a default stream has flags {} and priority {}, or another context", flags, priority));
    }
  }
  expect(legacy != per_thread, "the legacy and the per-thread stream have the same id");
  context.expect_equal(legacy, elsewhere.first, "the id of the legacy stream on another thread");
  expect(per_thread != elsewhere.second, "two threads have the same per-thread stream");
}

/// Only the legacy stream and a blocking one wait for each other. Independent streams may still share a
/// hardware queue, so overtaking is not promised; but the driver refuses a launch that would wait for a
/// stream under capture.
void check_independence(Context& context, StreamFlavour flavour, unsigned flags) {
  const Driver& cu = driver(flavour);
  const Buffer word(context, bytes_of(WideWords{1}));
  Resources resources(context);
  const CUstream other = resources.stream(flags);
  unsigned found = 0;
  cu.stream_get_flags(other, &found);
  context.expect_equal(flags, found, "the stream's flags");
  if (flavour == StreamFlavour::legacy && flags == CU_STREAM_DEFAULT) return;

  const CUfunction advance = context.kernel("launch", "advance");
  const CUdeviceptr address = word.address();
  const std::uint64_t term = context.seed();
  resources.capture(other, [&] {
    cu.launch_kernel(advance, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers_to(address, term).data(), nullptr);
  });
  cu.stream_synchronize(nullptr);
  word.expect(bytes_of(WideWords{model_advance(1, term)}), "the update on the null stream");
}

/// What goes to the thread's own stream is captured with it; on the legacy stream it would be refused.
void check_per_thread_calls(Context& context) {
  const Driver& cu = driver(StreamFlavour::per_thread);
  const Buffer buffer(context, 16);
  const CUdeviceptr address = buffer.address();
  const std::uint64_t term = 0;
  Launch launch{context.kernel("launch", "advance"), {}, pointers_to(address, term)};
  const CUlaunchConfig config = launch.config();
  const std::vector<std::pair<std::string, std::function<void()>>> calls{
      {"cuLaunchKernel",
       [&] {
         cu.launch_kernel(launch.kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, launch.arguments.data(), nullptr);
       }},
      {"cuLaunchKernelEx",
       [&] { cu.launch_kernel_ex(&config, launch.kernel, launch.arguments.data(), nullptr); }},
      {"cuMemcpyAsync", [&] { cu.memcpy_async(address, address + 8, 8, nullptr); }},
      {"cuMemcpyDtoDAsync", [&] { cu.memcpy_dtod_async(address, address + 8, 8, nullptr); }},
      {"cuMemsetD8Async", [&] { cu.memset_d8_async(address, 0, 8, nullptr); }},
      {"cuMemsetD32Async", [&] { cu.memset_d32_async(address, 0, 2, nullptr); }}};
  for (const auto& call : calls) {
    context.for_cases(1, [&](Case& current) {
      current.description = call.first + " of the per-thread flavour, on the null stream";
      Resources resources(context);
      std::size_t nodes = 0;
      cu.graph_get_nodes(resources.capture(CU_STREAM_PER_THREAD, call.second), nullptr, &nodes);
      context.expect_equal(1, static_cast<std::int64_t>(nodes),
                           "the number of nodes captured from the thread's stream");
    });
  }
}

}  // namespace

void check_default_streams(Context& context) {
  context.for_cases(1, [&](Case& current) {
    current.description = "the ids of the null streams";
    check_stream_ids(context);
  });
  for (const StreamFlavour flavour : {StreamFlavour::legacy, StreamFlavour::per_thread}) {
    for (const unsigned flags : {CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING}) {
      context.for_cases(1, [&](Case& current) {
        current.description = fmt::format("the {} null stream beside a {} one",
                                          flavour == StreamFlavour::legacy ? "legacy" : "per-thread",
                                          flags == CU_STREAM_DEFAULT ? "blocking" : "non-blocking");
        check_independence(context, flavour, flags);
      });
    }
  }
  check_per_thread_calls(context);
}

}  // namespace cumatrix::suite
