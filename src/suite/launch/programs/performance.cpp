#include "suite/launch/programs/performance.hpp"

#include <fmt/format.h>

#include <exception>
#include <set>
#include <utility>

#include "suite/launch/gate.hpp"
#include "suite/launch/programs/nodes.hpp"
#include "suite/launch/programs/sighting_model.hpp"

namespace cumatrix::suite {
namespace {

/// Many calls may wait for the device, such as the first that needs one of the driver's own kernels. A gate
/// then gives up, which is no failure: all that is judged holds whenever the gates open.
constexpr std::chrono::nanoseconds k_brief_limit = std::chrono::milliseconds(8);

class Performance {
public:
  Performance(ProgramBench& bench, const Script& script, std::uint64_t seed)
      : m_stage(bench, script), m_random(seed) {}
  Performance(const Performance&) = delete;
  Performance& operator=(const Performance&) = delete;

  ~Performance() {
    if (std::uncaught_exceptions() == 0) return;
    if (m_prepared) m_stage.bench.release();
    CUgraph abandoned = nullptr;
    if (m_origin) m_driver.stream_end_capture.attempt(m_origin, &abandoned);
  }

  /// Returns the first call that must not wait for the device, and seemed to.
  std::optional<std::size_t> run(std::chrono::nanoseconds limit) {
    ProgramBench& bench = m_stage.bench;
    const Script& script = m_stage.script;
    for (CUevent& event : m_stage.events) {
      event = m_stage.resources.event(m_random.pick<unsigned>(
          {CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING, CU_EVENT_BLOCKING_SYNC,
           CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING}));
    }
    bench.prepare(script, limit);
    m_prepared = true;

    std::optional<std::size_t> blocked;
    std::size_t runs = 0;
    for (std::size_t i = 0; i < script.actions.size(); ++i) {
      const Action& action = script.actions[i];
      if (action.blocks) bench.open_for_wait(runs, action.awaited, m_random);
      const bool had_given_up = bench.gave_up();
      const auto start = std::chrono::steady_clock::now();
      try {
        make(action);
      } catch (const std::runtime_error& error) {
        throw Failure(fmt::format("at call {}, {}", i + 1, error.what()));
      }
      const bool slow = std::chrono::steady_clock::now() - start > limit / 2;
      if (slow && !had_given_up && bench.gave_up() && is_prompt(action)) blocked = i;
      runs = action.runs;
    }
    bench.open_in_turn(runs, m_random);
    for (unsigned stream = 0; stream < k_streams; ++stream) bench.context().wait(bench.stream(stream));
    expect_over(RunSet().set() >> (RunSet().size() - runs), "every stream said that it was done");
    for (const std::size_t work : m_blocks)
      m_driver.mem_free_async(m_stage.blocks[work], bench.context().stream());
    bench.judge();
    return blocked;
  }

private:
  /// Whether every driver returns from it at once. What is queued behind a graph has no such promise.
  bool is_prompt(const Action& action) const {
    const Verb verb = action.operation.verb;
    if (!m_stage.script.graphs.empty() || action.blocks || verb == Verb::allocate || verb == Verb::free)
      return false;
    if (verb > Verb::write) return true;
    const Work& work = m_stage.script.works[action.operation.work];
    return !work.streamless && work.launcher != KernelForm::cooperative && work.copier <= CopyForm::directed;
  }

  void expect_over(const RunSet& done, std::string_view when) const {
    if (const auto wrong = judge_host_view(m_stage.script, done, m_stage.bench.host_view()))
      throw Failure(fmt::format("{}, but {}", when, *wrong));
  }

  void make(const Action& action) {
    const Driver& cu = driver_for(action);
    const CUstream stream = stream_for(m_stage, action);
    const CUevent event = m_stage.events[action.operation.event];
    const Verb verb = action.operation.verb;
    switch (verb) {
      case Verb::query_stream: return query(action, cu.stream_query.attempt(stream));
      case Verb::query_event: return query(action, cu.event_query.attempt(event));
      case Verb::sync_stream: cu.stream_synchronize(stream); break;
      case Verb::sync_event: cu.event_synchronize(event); break;
      case Verb::sync_context:
        cu.ctx_synchronize_v2&& action.seed % 2 == 0 ? cu.ctx_synchronize_v2(current_context())
                                                     : cu.ctx_synchronize();
        break;
      case Verb::begin: begin(action); break;
      case Verb::end: end(action); break;
      case Verb::instantiate: instantiate(action); break;
      case Verb::launch: launch(action); break;
      case Verb::update: update(m_stage, action, m_executable); break;
      default: put(action);
    }
    expect_over(action.done, "it returned");
    if (m_origin || verb == Verb::end) expect_captures(m_stage, action, m_capture_id);
  }

  void query(const Action& action, CUresult result) const {
    if (result == CUDA_SUCCESS) return expect_over(action.done, "it said that all was done");
    expect_result(action.must_succeed ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY, result, "the query");
  }

  CUgraph graph_of(const Action& action) {
    CUgraph& graph = m_stage.graphs[action.graph];
    return graph = graph ? graph : m_stage.resources.graph();
  }

  void put(const Action& action) {
    const Operation& operation = action.operation;
    if (operation.verb == Verb::allocate) (action.node ? m_graph_blocks : m_blocks).insert(operation.work);
    if (operation.verb == Verb::free) (action.node ? m_graph_blocks : m_blocks).erase(operation.work);
    if (!action.node || m_stage.script.graphs[action.graph][*action.node].manner == Manner::captured)
      return enqueue(m_stage, action);
    graph_of(action);
    add_node(m_stage, action.graph);
    if (!action.captures[action.stream]) return;

    // The node follows the stream's end, so adding it to that end and setting it there come to the same.
    const Driver& cu = driver_for(action);
    CUgraphNode* const node = &m_stage.nodes[action.graph].back();
    const unsigned how =
        m_random.pick({CU_STREAM_ADD_CAPTURE_DEPENDENCIES, CU_STREAM_SET_CAPTURE_DEPENDENCIES});
    cu.stream_update_capture_dependencies_v2&& m_random.one_in(2)
        ? cu.stream_update_capture_dependencies_v2(stream_for(m_stage, action), node, nullptr, 1, how)
        : cu.stream_update_capture_dependencies(stream_for(m_stage, action), node, 1, how);
  }

  void begin(const Action& action) {
    const Driver& cu = driver_for(action);
    const CUstream stream = stream_for(m_stage, action);
    const auto mode = m_random.pick(
        {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_RELAXED});
    const NodeHandles after = handles_of(m_stage, action.graph, action.after);
    action.newer
        ? cu.stream_begin_capture_to_graph(stream, graph_of(action), after.empty() ? nullptr : after.data(),
                                           nullptr, after.size(), mode)
        : cu.stream_begin_capture(stream, mode);
    m_origin = m_stage.bench.stream(action.stream);
    m_owns_capture = !action.newer;
  }

  void end(const Action& action) {
    CUgraph graph = nullptr;
    m_origin = nullptr;
    driver_for(action).stream_end_capture(stream_for(m_stage, action), &graph);
    if (m_owns_capture) m_stage.resources.defer(m_driver.graph_destroy, graph);
    expect(graph == m_stage.graphs[action.graph], "the capture gave another graph than its streams told of");
  }

  void instantiate(const Action& action) {
    const Driver& cu = driver_for(action);
    CUgraph graph = graph_of(action);
    if (action.cloned) {
      cu.graph_clone(&graph, m_stage.graphs[action.graph]);
      m_stage.resources.defer(cu.graph_destroy, graph);
      for (CUgraphNode& node : m_stage.nodes[action.graph]) cu.graph_node_find_in_clone(&node, node, graph);
      m_stage.graphs[action.graph] = graph;
    }
    expect_graph(m_stage, action.graph);

    cuuint64_t flags = action.frees_on_launch ? CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH : 0;
    const unsigned how = m_random.below(4);
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = flags, .result_out = CUDA_GRAPH_INSTANTIATE_ERROR};
    if (how == 3) {
      parameters.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
      parameters.hUploadStream = stream_for(m_stage, action);
    }
    how < 2 ? cu.graph_instantiate_with_flags(&m_executable, graph, flags)
            : cu.graph_instantiate_with_params(&m_executable, graph, &parameters);
    m_stage.resources.defer(cu.graph_exec_destroy, m_executable);
    expect(how < 2 || parameters.result_out == CUDA_GRAPH_INSTANTIATE_SUCCESS,
           "it tells of an error that it did not return");
    if (how == 1) cu.graph_upload(m_executable, stream_for(m_stage, action));
  }

  void launch(const Action& action) {
    driver_for(action).graph_launch(m_executable, stream_for(m_stage, action));
    m_blocks.merge(m_graph_blocks);
  }

  const Driver& m_driver = driver();  ///< For the destructor, as driver() may throw.
  Stage m_stage;
  Random m_random;
  bool m_prepared = false;
  CUstream m_origin = nullptr;
  bool m_owns_capture = false;
  cuuint64_t m_capture_id = ~cuuint64_t{0};
  CUgraphExec m_executable = nullptr;
  /// By their kernels: the blocks that nothing has freed, and those that a launch of the draft would leave.
  std::set<std::size_t> m_blocks;
  std::set<std::size_t> m_graph_blocks;
};

}  // namespace

void perform(ProgramBench& bench, const Script& script, std::uint64_t seed) {
  if (!Performance(bench, script, seed).run(k_brief_limit)) return;
  // By now all is loaded, and no busy machine keeps a call for so long.
  if (const auto call = Performance(bench, script, seed).run(std::chrono::nanoseconds(k_device_wait_limit)))
    throw Failure(
        fmt::format("call {} must not wait for the device, but did until a gate gave up", *call + 1));
}

}  // namespace cumatrix::suite
