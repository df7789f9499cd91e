#include <fmt/format.h>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"

// What outlives its handle: work that was issued, and what a graph was made from.
namespace cumatrix::suite {
namespace {

/// A chain of updates to one word, each of which the scene makes by other means.
class Relay {
public:
  Relay(Context& context, const Gate& gate)
      : m_context(context), m_gate(gate), m_word(context, bytes_of(WideWords{m_model})) {}

  /// The next link.
  Launch link(CUstream stream = nullptr) {
    m_model = model_advance(m_model, ++m_term);
    return decoy(stream);
  }
  /// One that must not run. It is good until the next is made.
  Launch decoy(CUstream stream = nullptr) const {
    return {m_context.kernel("launch", "advance"), {.stream = stream}, pointers_to(m_address, m_term)};
  }
  /// The next link, after a time in which the host can go on.
  void late_link(CUstream stream) {
    m_gate.delay(stream, std::chrono::microseconds(200));
    launch_by(m_context, Launcher::plain, link(stream));
  }
  void verify() { m_word.expect(bytes_of(WideWords{m_model}), "the chain of updates"); }

private:
  Context& m_context;
  const Gate& m_gate;
  std::uint64_t m_model = 1;
  std::uint64_t m_term = 0;
  Buffer m_word;
  CUdeviceptr m_address = m_word.address();
};

void check_destroyed_stream(Context& context, Case& current, Relay& relay) {
  current.description = "a stream and an event that are destroyed before their work is over";
  const Driver& cu = driver();
  {
    Resources brief(context);
    const CUevent event = brief.event(current.index % 2 == 0 ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT);
    {
      Resources briefer(context);
      const CUstream stream = briefer.stream();
      relay.late_link(stream);
      cu.event_record(event, stream);
    }
    cu.stream_wait_event(context.stream(), event, 0);
  }
  // These may well get the same handles.
  Resources resources(context);
  expect_result(CUDA_SUCCESS, cu.event_query.attempt(resources.event()), "a query of a new event");
  expect_result(CUDA_SUCCESS, cu.stream_query.attempt(resources.stream()), "a query of a new stream");
  launch_by(context, Launcher::plain, relay.link());
  context.wait();

  {
    Resources brief(context);
    relay.late_link(brief.stream());
  }
  cu.ctx_synchronize();
  launch_by(context, Launcher::plain, relay.link());
}

void check_destroyed_graph(Context& context, Case& current, Relay& relay) {
  const bool by_copy = current.index % 2 == 0;
  current.description =
      fmt::format("a child graph that changes {}, and graphs that are destroyed before their launch is over",
                  by_copy ? "in its parent" : "once its parent has it");
  const Driver& cu = driver();
  relay.late_link(context.stream());
  Resources resources(context);
  CUgraphExec executable = nullptr;
  {
    Resources brief(context);
    const CUgraph parent = brief.graph();
    CUgraph child = brief.graph();
    CUgraphNode inner = add_kernel_node(child, {}, relay.link());
    CUgraphNode node = nullptr;
    cu.graph_add_child_graph_node(&node, parent, nullptr, 0, child);
    if (by_copy) {
      std::size_t count = 1;
      cu.graph_child_graph_node_get_graph(node, &child);
      cu.graph_get_nodes(child, &inner, &count);
    }
    add_kernel_node(child, {inner}, by_copy ? relay.link() : relay.decoy());
    executable = resources.instantiate(parent);
    add_kernel_node(parent, {node}, relay.decoy());
  }
  cu.graph_launch(executable, context.stream());
}

/// References are given up in a random order, and the last one ends the object.
void check_user_object(Context& context, Case& current) {
  const Driver& cu = driver();
  const bool moves = current.index % 2 == 0;
  const unsigned lent = 2 + current.random.below(3);
  const unsigned kept = 2 + current.random.below(3);
  const std::size_t last = current.index / 2 % 5;
  current.description =
      fmt::format("a user object of which a graph {} {} references, and whose last is the {}'s",
                  moves ? "takes over" : "adds", lent,
                  std::array{"host", "graph", "clone", "executable graph", "parent graph"}.at(last));
  // The driver's thread may come late, so it owns a share of the count.
  using Count = std::shared_ptr<std::atomic<int>>;
  const auto ends = std::make_shared<std::atomic<int>>(0);
  const CUhostFn end = [](void* count) { ++**std::unique_ptr<Count>(static_cast<Count*>(count)); };
  CUuserObject object = nullptr;
  cu.user_object_create(&object, new Count(ends), end, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  cu.user_object_retain(object, kept + (moves ? lent : 0));
  Resources resources(context);
  const CUgraph graph = resources.graph();
  cu.graph_retain_user_object(graph, object, lent, moves ? CU_GRAPH_USER_OBJECT_MOVE : 0);
  CUgraph clone = nullptr;
  cu.graph_clone(&clone, graph);
  add_kernel_node(graph, {}, idle_launch(context));
  CUgraphExec executable = nullptr;
  cu.graph_instantiate_with_flags(&executable, graph, 0);
  CUgraph parent = nullptr;
  CUgraphNode child = nullptr;
  cu.graph_create(&parent, 0);
  cu.graph_add_child_graph_node(&child, parent, nullptr, 0, graph);
  cu.user_object_release(object, kept + 1);
  cu.graph_release_user_object(graph, object, lent - 1);

  const std::array<std::function<void()>, 5> releases{
      [&] { cu.user_object_release(object, 1); }, [&] { cu.graph_release_user_object(graph, object, 1); },
      [&] { cu.graph_destroy(clone); }, [&] { cu.graph_exec_destroy(executable); },
      [&] { cu.graph_destroy(parent); }};
  for (std::size_t turn = 1; turn <= releases.size(); ++turn) {
    if (turn == releases.size()) std::this_thread::sleep_for(std::chrono::microseconds(300));
    context.expect_equal(0, *ends, "the number of its ends while a reference is left");
    releases.at((last + turn) % releases.size())();
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (*ends == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  context.expect_equal(1, *ends, "the number of its ends");
}

}  // namespace

void check_lifetimes(Context& context) {
  Resources resources(context);
  const Gate gate(context, resources);
  for (const auto scene : {check_destroyed_stream, check_destroyed_graph}) {
    context.for_cases(2, [&](Case& current) {
      Relay relay(context, gate);
      scene(context, current, relay);
      relay.verify();
    });
  }
  context.for_cases(10, [&](Case& current) { check_user_object(context, current); });
}

}  // namespace cumatrix::suite
