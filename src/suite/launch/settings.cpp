#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <set>

#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"

// What streams and events are told to keep, and what they tell.
namespace cumatrix::suite {
namespace {

void check_stream(Context& context, Case& current, std::set<unsigned long long>& ids) {
  const Driver& cu = driver(current.random.pick({StreamFlavour::legacy, StreamFlavour::per_thread}));
  int least = 1;
  int greatest = 1;
  cu.ctx_get_stream_priority_range(&least, &greatest);
  expect(least == 0 && greatest < 0,
         fmt::format("priorities are said to run from {} to {}", least, greatest));
  const unsigned flags = current.index % 2 == 0 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
  const int asked = least + 2 - static_cast<int>(current.index / 2 % (least - greatest + 5));
  current.description = fmt::format("a stream with flags {} and priority {}", flags, asked);
  Resources resources(context);
  CUstream stream = nullptr;
  cu.stream_create_with_priority(&stream, flags, asked);
  resources.defer(cu.stream_destroy, stream);

  const auto told = [&]<typename Value>(const auto& entry, Value value) {
    entry(stream, &value);
    return value;
  };
  CUstreamAttrValue attribute{};
  cu.stream_get_attribute(stream, CU_LAUNCH_ATTRIBUTE_PRIORITY, &attribute);
  const int priority = std::clamp(asked, greatest, least);
  context.expect_equal(priority, told(cu.stream_get_priority, 1), "its priority");
  context.expect_equal(priority, attribute.priority, "its priority attribute");
  context.expect_equal(flags, told(cu.stream_get_flags, ~0U), "its flags");
  expect(told(cu.stream_get_ctx, CUcontext{}) == context.gpu().handle, "it tells of another context");
  if (cu.stream_get_device) context.expect_equal(k_device, told(cu.stream_get_device, -1), "its device");
  const unsigned long long id = told(cu.stream_get_id, 0ULL);
  expect(ids.insert(id).second && id == told(cu.stream_get_id, 0ULL),
         "its id changes, or was another stream's");
}

/// The same events serve each case, so a time that is not taken anew shows.
void check_times(Context& context) {
  const Driver& cu = driver();
  Resources resources(context);
  Gate gate(context, resources);
  const CUevent start = resources.event(CU_EVENT_DEFAULT);
  const CUevent middle = resources.event(CU_EVENT_BLOCKING_SYNC);
  const CUevent end = resources.event(CU_EVENT_DEFAULT);
  const CUstream other = resources.stream();
  context.for_cases(4, [&](Case& current) {
    const auto& elapsed =
        current.index % 2 == 0 && cu.event_elapsed_time_v2 ? cu.event_elapsed_time_v2 : cu.event_elapsed_time;
    const std::chrono::microseconds delay(current.index / 2 % 2 == 0 ? current.random.between(1100, 1400)
                                                                     : current.random.between(200, 400));
    current.description = fmt::format("events around two waits of {} us, timed by the call of CUDA {}",
                                      delay.count(), cuda_version_text(elapsed.version));
    float time = 0;
    auto before = std::chrono::steady_clock::now();
    const Gate::Closed closed = gate.close(context.stream(), {});
    cu.event_record(start, context.stream());
    gate.delay(context.stream(), delay);
    cu.event_record(middle, context.stream());
    cu.stream_wait_event(other, middle, 0);
    gate.delay(other, delay);
    cu.event_record(end, other);
    gate.expect_pending(elapsed.attempt(&time, start, end), "the time to an event that is not over");
    if (!launches_block()) before = std::chrono::steady_clock::now();
    closed.open();
    context.wait(other);
    const std::chrono::duration<float, std::milli> around = std::chrono::steady_clock::now() - before;

    const auto between = [&](CUevent from, CUevent to) {
      elapsed(&time, from, to);
      return time;
    };
    const float least = 0.995F * static_cast<float>(delay.count() - 4) / 1000;
    const float first = between(start, middle);
    const float second = between(middle, end);
    const float whole = between(start, end);
    expect(first > least && second > least && std::abs(first + second - whole) < 0.01F + whole / 100 &&
               whole < around.count() * 1.005F + 0.01F,
           fmt::format("events put them at {} and {} ms and the whole at {} ms, and the host at {} ms", first,
                       second, whole, around.count()));
    expect(std::abs(between(end, start) + whole) < 0.01F,
           "the time back to an earlier event is not negative");
    const CUevent untimed =
        resources.event(CU_EVENT_DISABLE_TIMING | (current.index % 2 == 0 ? CU_EVENT_BLOCKING_SYNC : 0));
    cu.event_record(untimed, other);
    context.wait(other);
    expect_result(CUDA_ERROR_INVALID_HANDLE, elapsed.attempt(&time, start, untimed),
                  "the time to an event with no timing");
    expect_result(CUDA_ERROR_INVALID_HANDLE, elapsed.attempt(&time, start, resources.event(CU_EVENT_DEFAULT)),
                  "the time to an event that was never recorded");
  });
}

/// An allocation is among the calls that a capture's mode may forbid, and a forbidden one ruins the capture.
void check_capture_mode(Context& context, Case& current, CUstreamCaptureMode mode, bool elsewhere,
                        bool relaxes) {
  const Driver& cu = driver();
  current.description =
      fmt::format("cuMemAlloc on {} thread{} during a capture in mode {}", elsewhere ? "another" : "the",
                  relaxes ? ", which has relaxed," : "", fmt::underlying(mode));
  Resources resources(context);
  const CUstream stream = resources.stream();
  CUdeviceptr block = 0;
  CUstreamCaptureMode swapped = relaxes ? CU_STREAM_CAPTURE_MODE_RELAXED : CU_STREAM_CAPTURE_MODE_GLOBAL;
  const CUstreamCaptureMode given = swapped;
  const auto allocate = [&] {
    cu.ctx_set_current.attempt(context.gpu().handle);
    cu.thread_exchange_stream_capture_mode.attempt(&swapped);
    const CUresult result = cu.mem_alloc.attempt(&block, 1);
    cu.thread_exchange_stream_capture_mode.attempt(&swapped);
    return result;
  };
  cu.stream_begin_capture(stream, mode);
  const CUresult result = std::async(elsewhere ? std::launch::async : std::launch::deferred, allocate).get();
  CUstreamCaptureStatus status{};
  cu.stream_is_capturing.attempt(stream, &status);
  CUgraph graph = nullptr;
  const CUresult ended = cu.stream_end_capture.attempt(stream, &graph);
  if (graph) resources.defer(cu.graph_destroy, graph);
  if (result == CUDA_SUCCESS) resources.defer(cu.mem_free, block);

  const bool forbidden = !relaxes && (elsewhere ? mode == CU_STREAM_CAPTURE_MODE_GLOBAL
                                                : mode != CU_STREAM_CAPTURE_MODE_RELAXED);
  expect_result(forbidden ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS, result, "the allocation");
  context.expect_equal(given, swapped, "the thread's mode that a second exchange gives back");
  context.expect_equal(forbidden ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE,
                       status, "the capture's status");
  expect_result(forbidden ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS, ended, "the capture's end");
}

}  // namespace

void check_settings(Context& context) {
  std::set<unsigned long long> ids;
  context.for_cases(24, [&](Case& current) { check_stream(context, current, ids); });
  check_times(context);
  for (const auto mode :
       {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_RELAXED}) {
    context.for_cases(3, [&](Case& current) {
      check_capture_mode(context, current, mode, current.index % 3 == 1, current.index % 3 == 2);
    });
  }
  check_graph_settings(context);
  check_attributes(context);
  check_refusals(context);
}

}  // namespace cumatrix::suite
