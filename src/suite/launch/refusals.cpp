#include <fmt/format.h>

#include <array>
#include <functional>

#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// What a capture or a graph must refuse. The random programs make only legal calls.
namespace cumatrix::suite {
namespace {

/// A blocking stream that has captured a kernel and then `event`, and another stream that is idle.
struct OpenCapture {
  CUstream stream;
  CUstream other;
  CUevent event;
  CUevent outside;  ///< Recorded on `other` before.
};

struct Misstep {
  const char* name;
  CUresult result;
  CUresult end;  ///< Of cuStreamEndCapture afterwards.
  std::function<CUresult(const OpenCapture&)> make;
};

std::vector<Misstep> missteps(Context& context) {
  const Driver& cu = driver();
  constexpr CUresult k_ruined = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  const auto launch_on = [&context](CUstream stream) {
    Launch launch = idle_launch(context);
    launch.shape.stream = stream;
    return try_launch(context, Launcher::plain, launch);
  };
  return {{"synchronising the stream", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, k_ruined,
           [&cu](const OpenCapture& c) { return cu.stream_synchronize.attempt(c.stream); }},
          {"a query of the stream", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, k_ruined,
           [&cu](const OpenCapture& c) { return cu.stream_query.attempt(c.stream); }},
          {"synchronising the context", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, k_ruined,
           [&cu](const OpenCapture&) { return cu.ctx_synchronize.attempt(); }},
          {"a query of a captured event", CUDA_ERROR_CAPTURED_EVENT, k_ruined,
           [&cu](const OpenCapture& c) { return cu.event_query.attempt(c.event); }},
          {"synchronising a captured event", CUDA_ERROR_CAPTURED_EVENT, k_ruined,
           [&cu](const OpenCapture& c) { return cu.event_synchronize.attempt(c.event); }},
          {"a wait for an event from outside", CUDA_ERROR_STREAM_CAPTURE_ISOLATION, k_ruined,
           [&cu](const OpenCapture& c) { return cu.stream_wait_event.attempt(c.stream, c.outside, 0); }},
          {"a launch on the legacy stream", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, k_ruined,
           [=](const OpenCapture&) { return launch_on(CU_STREAM_LEGACY); }},
          {"asking whether the legacy stream captures", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CUDA_SUCCESS,
           [&cu](const OpenCapture&) {
             CUstreamCaptureStatus status{};
             return cu.stream_is_capturing.attempt(CU_STREAM_LEGACY, &status);
           }},
          {"beginning it again", CUDA_ERROR_ILLEGAL_STATE, CUDA_SUCCESS,
           [&cu](const OpenCapture& c) {
             return cu.stream_begin_capture.attempt(c.stream, CU_STREAM_CAPTURE_MODE_RELAXED);
           }},
          {"a launch once it is ruined", k_ruined, k_ruined,
           [&cu, launch_on](const OpenCapture& c) {
             cu.stream_query.attempt(c.stream);
             return launch_on(c.stream);
           }},
          {"a wait for it in another capture", CUDA_ERROR_STREAM_CAPTURE_MERGE, k_ruined,
           [&cu](const OpenCapture& c) {
             cu.stream_begin_capture.attempt(c.other, CU_STREAM_CAPTURE_MODE_RELAXED);
             const CUresult result = cu.stream_wait_event.attempt(c.other, c.event, 0);
             CUgraph graph = nullptr;
             if (cu.stream_end_capture.attempt(c.other, &graph) == CUDA_SUCCESS)
               cu.graph_destroy.attempt(graph);
             return result;
           }},
          {"a fork that is never joined", CUDA_SUCCESS, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
           [&cu, launch_on](const OpenCapture& c) {
             cu.stream_wait_event.attempt(c.other, c.event, 0);
             return launch_on(c.other);
           }}};
}

void check_misstep(Context& context, Case& current, const Misstep& misstep) {
  const Driver& cu = driver();
  current.description = fmt::format("{}, during a capture", misstep.name);
  Resources resources(context);
  const OpenCapture open{resources.stream(CU_STREAM_DEFAULT), resources.stream(), resources.event(),
                         resources.event()};
  Launch launch = idle_launch(context);
  launch.shape.stream = open.other;
  launch_by(context, Launcher::plain, launch);
  cu.event_record(open.outside, open.other);
  context.wait(open.other);

  launch.shape.stream = open.stream;
  cu.stream_begin_capture(open.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try_launch(context, Launcher::plain, launch);
  cu.event_record.attempt(open.event, open.stream);
  const CUresult result = misstep.make(open);
  CUgraph graph = nullptr;
  const CUresult ended = cu.stream_end_capture.attempt(open.stream, &graph);
  if (ended == CUDA_SUCCESS) resources.defer(cu.graph_destroy, graph);
  expect_result(misstep.result, result, "it");
  expect_result(misstep.end, ended, "the capture's end");
  expect(ended == CUDA_SUCCESS || !graph, "a capture that failed gives a graph");
  for (const CUstream stream : {open.stream, open.other}) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    cu.stream_is_capturing(stream, &status);
    context.expect_equal(CU_STREAM_CAPTURE_STATUS_NONE, status, "a stream's capture status after the end");
  }
}

void check_bad_graphs(Context& context, Case& current) {
  const Driver& cu = driver();
  current.description = "a graph of two kernels";
  Resources resources(context);
  const CUgraph graph = resources.graph();
  const CUgraphNode first = add_kernel_node(graph, {}, idle_launch(context));
  CUgraph clone = nullptr;
  cu.graph_clone(&clone, graph);
  resources.defer(cu.graph_destroy, clone);
  const CUgraphNode second = add_kernel_node(graph, {first}, idle_launch(context));
  const auto expect_refused = [](CUresult result, std::string_view what) {
    expect_result(CUDA_ERROR_INVALID_VALUE, result, what);
  };
  CUgraphNode twin = nullptr;
  expect_refused(cu.graph_node_find_in_clone.attempt(&twin, second, clone),
                 "looking for a node in an older clone");
  expect_refused(cu.graph_add_dependencies.attempt(graph, &first, &second, 1), "adding an edge twice");
  expect_refused(cu.graph_remove_dependencies.attempt(graph, &second, &first, 1),
                 "removing an edge that is not there");
  CUDA_MEMSET_NODE_PARAMS fill{};
  expect_refused(cu.graph_memset_node_get_params.attempt(first, &fill),
                 "asking a kernel for a fill's parameters");
  // A driver may see the cycle at either call.
  if (cu.graph_add_dependencies.attempt(graph, &second, &first, 1) != CUDA_SUCCESS) return;
  CUgraphExec executable = nullptr;
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{};
  expect_refused(cu.graph_instantiate_with_params.attempt(&executable, graph, &parameters),
                 "instantiating a cycle");
  expect(parameters.result_out != CUDA_GRAPH_INSTANTIATE_SUCCESS,
         "an instantiation that failed tells of success");
}

/// Two kernels, and a third that follows one of them. The graph for the update differs in that one.
void check_bad_update(Context& context, Case& current) {
  const Driver& cu = driver();
  constexpr std::array k_changes{"one edge more", "no edge", "another type", "a cooperative launch"};
  constexpr std::array k_outcomes{
      CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
      CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED};
  const std::size_t change = current.index % k_changes.size();
  current.description = fmt::format("an update in which a node has {}", k_changes.at(change));
  Resources resources(context);
  const Launch idle = idle_launch(context);
  const auto graph_with = [&](std::size_t edges, bool empty, CUgraphNode& last) {
    const CUgraph graph = resources.graph();
    std::vector after{add_kernel_node(graph, {}, idle)};
    after.insert(after.begin(), add_kernel_node(graph, after, idle));
    after.resize(edges);
    if (empty) cu.graph_add_empty_node(&last, graph, after.data(), edges);
    if (!empty) last = add_kernel_node(graph, after, idle);
    return graph;
  };
  CUgraphNode last = nullptr;
  const CUgraphExec executable = resources.instantiate(graph_with(1, false, last));
  const CUgraph other = graph_with(std::array{2, 0, 1, 1}.at(change), change == 2, last);
  const CUlaunchAttributeValue cooperative{.cooperative = 1};
  if (change == 3) cu.graph_kernel_node_set_attribute(last, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
  CUgraphExecUpdateResultInfo outcome{};
  expect_result(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
                cu.graph_exec_update.attempt(executable, other, &outcome), "it");
  context.expect_equal(k_outcomes.at(change), outcome.result, "its outcome");
  expect(change == 1 || outcome.errorNode == last, "it does not blame that node");
}

}  // namespace

void check_refusals(Context& context) {
  for (const Misstep& misstep : missteps(context))
    context.for_cases(1, [&](Case& current) { check_misstep(context, current, misstep); });
  context.for_cases(1, [&](Case& current) { check_bad_graphs(context, current); });
  context.for_cases(4, [&](Case& current) { check_bad_update(context, current); });
}

}  // namespace cumatrix::suite
