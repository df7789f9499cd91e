#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>

#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// The modes of captures, and the ends of capturing streams, by each call that takes them.
namespace cumatrix::suite {
namespace {

constexpr std::array k_capture_modes{CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                     CU_STREAM_CAPTURE_MODE_RELAXED};

/// One of the ways to begin a capture, and to end it.
class Capture {
public:
  Capture(Resources& resources, Case& current, CUstreamCaptureMode mode, bool into_graph)
      : m_cu(driver(current.random.pick({StreamFlavour::legacy, StreamFlavour::per_thread}))),
        m_resources(resources),
        m_stream(resources.stream()),
        m_given(into_graph ? resources.graph() : nullptr),
        m_mode(mode) {
    current.description =
        fmt::format("a capture{} in mode {}", into_graph ? " into a graph" : "", fmt::underlying(mode));
  }

  CUstream stream() const { return m_stream; }

  void begin() const {
    m_given ? m_cu.stream_begin_capture_to_graph(m_stream, m_given, nullptr, nullptr, 0, m_mode)
            : m_cu.stream_begin_capture(m_stream, m_mode);
  }

  CUresult end() const {
    CUgraph graph = nullptr;
    const CUresult result = m_cu.stream_end_capture.attempt(m_stream, &graph);
    if (graph && graph != m_given) m_resources.defer(m_cu.graph_destroy, graph);
    return result;
  }

private:
  const Driver& m_cu;
  Resources& m_resources;
  CUstream m_stream;
  CUgraph m_given;
  CUstreamCaptureMode m_mode;
};

template <typename Body>
auto on_new_thread(const Context& context, const Body& body) {
  return std::async(std::launch::async,
                    [&] {
                      driver().ctx_set_current(context.gpu().handle);
                      return body();
                    })
      .get();
}

/// An allocation is among the calls that a capture's mode may forbid, and a forbidden one ruins the capture.
void check_capture_mode(Context& context, Case& current, CUstreamCaptureMode mode, bool into_graph) {
  const Driver& cu = driver();
  const bool elsewhere = current.index % 2 == 0;
  const CUstreamCaptureMode of_thread = k_capture_modes.at(current.index / 2 % k_capture_modes.size());
  Resources resources(context);
  const Capture capture(resources, current, mode, into_graph);
  current.description += fmt::format(", and cuMemAlloc on {} thread, whose own mode is {}",
                                     elsewhere ? "another" : "its", fmt::underlying(of_thread));
  CUdeviceptr block = 0;
  CUstreamCaptureMode before = of_thread;
  CUstreamCaptureMode after = of_thread;
  const auto allocate = [&] {
    cu.thread_exchange_stream_capture_mode.attempt(&before);
    const CUresult result = cu.mem_alloc.attempt(&block, 1);
    cu.thread_exchange_stream_capture_mode.attempt(&(after = before));
    return result;
  };
  capture.begin();
  // One thread's mode is nothing to another.
  CUstreamCaptureMode own = elsewhere ? CU_STREAM_CAPTURE_MODE_RELAXED : CU_STREAM_CAPTURE_MODE_GLOBAL;
  cu.thread_exchange_stream_capture_mode.attempt(&own);
  const CUresult result = elsewhere ? on_new_thread(context, allocate) : allocate();
  cu.thread_exchange_stream_capture_mode.attempt(&own);
  std::array<CUstreamCaptureStatus, 2> statuses{};
  cu.stream_is_capturing.attempt(capture.stream(), &statuses.front());
  cu.stream_get_capture_info_v2.attempt(capture.stream(), &statuses.back(), nullptr, nullptr, nullptr,
                                        nullptr);
  const CUresult ended = capture.end();
  if (result == CUDA_SUCCESS) resources.defer(cu.mem_free, block);

  const auto strictest = std::max(mode, of_thread);
  const bool forbidden =
      elsewhere ? strictest == CU_STREAM_CAPTURE_MODE_GLOBAL : strictest != CU_STREAM_CAPTURE_MODE_RELAXED;
  expect_result(forbidden ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS, result, "the allocation");
  context.expect_equal(CU_STREAM_CAPTURE_MODE_GLOBAL, before, "the mode that the thread had");
  context.expect_equal(of_thread, after, "the thread's mode that a second exchange gives back");
  for (const CUstreamCaptureStatus status : statuses) {
    context.expect_equal(forbidden ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE,
                         status, "the capture's status");
  }
  expect_result(forbidden ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS, ended, "the capture's end");
}

/// It begins on a thread of its own, as one whose capture was taken from it may stay confined.
void check_end_elsewhere(Context& context, Case& current, CUstreamCaptureMode mode, bool into_graph) {
  Resources resources(context);
  const Capture capture(resources, current, mode, into_graph);
  current.description += ", which another thread ends";
  const CUresult ended = on_new_thread(context, [&] {
    capture.begin();
    const CUresult result = on_new_thread(context, [&] { return capture.end(); });
    capture.end();
    return result;
  });
  expect_result(
      mode == CU_STREAM_CAPTURE_MODE_RELAXED ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, ended,
      "that");
}

/// The random programs only add to a stream's end what follows it anyway.
void check_capture_dependencies(Context& context, Case& current) {
  const Driver& cu = driver();
  Random& random = current.random;
  current.description = "a capturing stream whose end is changed:";
  const Launch idle = idle_launch(context);
  Resources resources(context);
  resources.capture(context.stream(), [&] {
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    cu.stream_get_capture_info_v2(context.stream(), &status, nullptr, &graph, nullptr, nullptr);
    std::vector<CUgraphNode> expected;
    for (int turn = 0; turn < 8; ++turn) {
      std::vector<CUgraphNode> nodes(random.pick({0, 1, 2, 3, 11}));
      for (CUgraphNode& node : nodes) node = add_kernel_node(graph, {}, idle);
      const bool replaces = random.one_in(2);
      current.description += fmt::format(" {} {},", replaces ? "set" : "add", nodes.size());
      const unsigned how = replaces ? CU_STREAM_SET_CAPTURE_DEPENDENCIES : CU_STREAM_ADD_CAPTURE_DEPENDENCIES;
      cu.stream_update_capture_dependencies_v2&& random.one_in(2)
          ? cu.stream_update_capture_dependencies_v2(context.stream(), nodes.data(), nullptr, nodes.size(),
                                                     how)
          : cu.stream_update_capture_dependencies(context.stream(), nodes.data(), nodes.size(), how);
      if (replaces) expected.clear();
      expected.insert(expected.end(), nodes.begin(), nodes.end());
      expect(std::ranges::is_permutation(expected, capture_end(context.stream())),
             fmt::format("the stream does not end in the {} nodes expected", expected.size()));
    }
    launch_by(context, Launcher::plain, idle);
    const CUgraphNode last = capture_end(context.stream()).at(0);
    std::size_t count = 0;
    cu.graph_node_get_dependencies(last, nullptr, &count);
    context.expect_equal(std::ssize(expected), static_cast<std::int64_t>(count),
                         "the number of nodes that the next kernel follows");
  });
}

void check_two_captures(Context& context, Case& current) {
  current.description = "two captures at once";
  Resources resources(context);
  const std::array streams{resources.stream(), resources.stream()};
  std::array<cuuint64_t, 2> ids{};
  std::array<CUgraph, 2> graphs{};
  graphs[0] = resources.capture(streams[0], [&] {
    graphs[1] = resources.capture(streams[1], [&] {
      Launch idle = idle_launch(context);
      for (const std::size_t which : {0, 1, 1}) {
        CUstreamCaptureStatus status{};
        idle.shape.stream = streams.at(which);
        launch_by(context, Launcher::plain, idle);
        driver().stream_get_capture_info_v2(streams.at(which), &status, &ids.at(which), nullptr, nullptr,
                                            nullptr);
      }
    });
  });
  expect(ids[0] != ids[1], "they have the same id");
  for (const int which : {0, 1}) {
    std::size_t count = 0;
    driver().graph_get_nodes(graphs.at(which), nullptr, &count);
    context.expect_equal(which + 1, static_cast<std::int64_t>(count), "a graph's number of nodes");
  }
}

}  // namespace

void check_captures(Context& context) {
  // Or the driver would give back a page after each allocation.
  Resources resources(context);
  resources.allocate(MemoryKind::device, 1);
  for (const bool into_graph : {false, true}) {
    if (into_graph && !driver().stream_begin_capture_to_graph) continue;
    for (const CUstreamCaptureMode mode : k_capture_modes) {
      context.for_cases(6, [&](Case& current) { check_capture_mode(context, current, mode, into_graph); });
      context.for_cases(1, [&](Case& current) { check_end_elsewhere(context, current, mode, into_graph); });
    }
  }
  context.for_cases(8, [&](Case& current) { check_capture_dependencies(context, current); });
  context.for_cases(1, [&](Case& current) { check_two_captures(context, current); });
}

}  // namespace cumatrix::suite
