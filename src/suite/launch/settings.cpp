#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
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
  const CUevent past = resources.event(CU_EVENT_DEFAULT);
  cu.event_record(past, other);
  context.wait(other);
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
    current.index % 2 == 0 ? cu.event_record(middle, context.stream())
                           : cu.event_record_with_flags(middle, context.stream(), CU_EVENT_RECORD_DEFAULT);
    cu.stream_wait_event(other, middle, 0);
    gate.delay(other, delay);
    cu.event_record(end, other);
    gate.expect_pending(elapsed.attempt(&time, start, end), "the time to an event that is not over");
    gate.expect_pending(elapsed.attempt(&time, end, past), "the time from an event that is not over");
    gate.expect_pending(elapsed.attempt(&time, past, end), "the time from one that is, to one that is not");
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
    expect_result(CUDA_ERROR_INVALID_HANDLE, elapsed.attempt(&time, untimed, end),
                  "the time from an event with no timing");
  });
}

/// Each launch takes the times of its event nodes anew.
void check_times_in_graph(Context& context, Case& current) {
  const Driver& cu = driver();
  current.description = "captured events around a wait of 300 us";
  Resources resources(context);
  const Gate gate(context, resources);
  const CUstream stream = context.stream();
  const std::array events{resources.event(CU_EVENT_DEFAULT), resources.event(CU_EVENT_DEFAULT),
                          resources.event(CU_EVENT_DEFAULT)};
  const CUgraphExec executable = resources.instantiate(resources.capture(stream, [&] {
    cu.event_record_with_flags(events[1], stream, CU_EVENT_RECORD_EXTERNAL);
    gate.delay(stream, std::chrono::microseconds(300));
    cu.event_record_with_flags(events[2], stream, CU_EVENT_RECORD_EXTERNAL);
  }));
  for (int left = 2; left > 0; --left) {
    cu.event_record(events[0], stream);
    cu.graph_launch(executable, stream);
    context.wait();
    float before = -1;
    float within = -1;
    cu.event_elapsed_time(&before, events[0], events[1]);
    cu.event_elapsed_time(&within, events[1], events[2]);
    expect(before >= 0 && within > 0.29F,
           fmt::format("the first is {} ms after the launch, and they are {} ms apart", before, within));
  }
}

}  // namespace

void check_settings(Context& context) {
  std::set<unsigned long long> ids;
  context.for_cases(24, [&](Case& current) { check_stream(context, current, ids); });
  check_times(context);
  context.for_cases(1, [&](Case& current) { check_times_in_graph(context, current); });
  check_graph_settings(context);
  check_attributes(context);
  check_captures(context);
  check_edges(context);
  check_lifetimes(context);
  check_refusals(context);
}

}  // namespace cumatrix::suite
