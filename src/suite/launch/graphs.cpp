#include <fmt/format.h>

#include <array>
#include <chrono>
#include <vector>

#include "suite/launch/chain.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/patterns.hpp"

namespace cumatrix::suite {
namespace {

using Program = std::vector<LaneStep>;
using Nodes = std::vector<CUgraphNode>;

constexpr std::chrono::microseconds k_lateness{40};

/// Turns programs over the lanes of one buffer into graphs.
class GraphMaker {
public:
  GraphMaker(Context& context, Resources& resources, const Gate& gate, const Buffer& lanes)
      : m_context(context),
        m_resources(resources),
        m_gate(gate),
        m_lanes(region_of(lanes)),
        m_size(lanes.size() / k_lanes) {}

  /// Node by node, with edges given with each node or, if `edges_later`, after it.
  CUgraph build(const Program& program, bool edges_later) {
    const CUgraph graph = m_resources.graph();
    m_nodes.clear();
    for (const LaneStep& step : program) {
      Nodes after;
      for (const std::size_t earlier : step.after) after.push_back(m_nodes[earlier]);
      if (step.late) after = {add_delay(graph, after)};
      m_nodes.push_back(add_step(graph, edges_later ? Nodes{} : after, step));
      const Nodes targets(after.size(), m_nodes.back());
      if (edges_later && !after.empty())
        driver().graph_add_dependencies(graph, after.data(), targets.data(), after.size());
    }
    return graph;
  }

  /// From streams that fork from the context's, wait for each other's events, and join it again.
  CUgraph capture(const Program& program) {
    const Driver& cu = driver();
    const std::array streams{m_context.stream(), m_resources.stream(), m_resources.stream()};
    std::vector<CUevent> done;
    for (std::size_t i = 0; i <= program.size(); ++i) done.push_back(m_resources.event());
    const auto follow = [&](CUstream waiting, CUstream leading) {
      cu.event_record(done.back(), leading);
      cu.stream_wait_event(waiting, done.back(), 0);
    };
    return m_resources.capture(streams[0], [&] {
      for (const CUstream side : {streams[1], streams[2]}) follow(side, streams[0]);
      for (std::size_t i = 0; i < program.size(); ++i) {
        const CUstream stream = streams[i % streams.size()];
        for (const std::size_t earlier : program[i].after) cu.stream_wait_event(stream, done[earlier], 0);
        enqueue(program[i], stream);
        cu.event_record(done[i], stream);
      }
      for (const CUstream side : {streams[1], streams[2]}) follow(streams[0], side);
    });
  }

  /// Gives the kernels of the graph that was built last the terms of `program`.
  void set_kernels(CUgraphExec executable, const Program& program) {
    for (std::size_t i = 0; i < program.size(); ++i) {
      if (program[i].kind != LaneStep::Kind::kernel) continue;
      Launch launch = kernel_of(program[i]);
      const CUDA_KERNEL_NODE_PARAMS parameters = launch.node();
      driver().graph_exec_kernel_node_set_params(executable, m_nodes[i], &parameters);
    }
  }

private:
  Region lane(unsigned index) const { return m_lanes.part(index * m_size, m_size); }

  /// Valid until the next call.
  Launch kernel_of(const LaneStep& step) {
    m_addresses = {lane(step.to).address, lane(step.from).address};
    m_term = step.term;
    return {m_context.kernel("memory", "step_bytes"),
            {.grid = {2}, .block = {128}},
            pointers_to(m_addresses[0], m_addresses[1], m_size, m_term)};
  }

  void enqueue(const LaneStep& step, CUstream stream) {
    if (step.late) m_gate.delay(stream, k_lateness);
    switch (step.kind) {
      case LaneStep::Kind::kernel:
        return step_bytes(m_context, lane(step.to), lane(step.from), step.term, stream);
      case LaneStep::Kind::copy:
        return driver().memcpy_dtod_async(lane(step.to).address, lane(step.from).address, m_size, stream);
      case LaneStep::Kind::fill:
        return driver().memset_d8_async(lane(step.to).address, step.term, m_size, stream);
    }
  }

  CUgraphNode add_delay(CUgraph graph, const Nodes& after) const {
    const CUdeviceptr open = m_gate.always_open();
    const std::uint64_t delay = std::chrono::nanoseconds(k_lateness).count();
    return add_kernel_node(
        graph, after,
        {m_context.kernel("launch", "hold"), {}, pointers_to(open, delay, k_device_wait_limit)});
  }

  CUgraphNode add_step(CUgraph graph, const Nodes& after, const LaneStep& step) {
    if (step.kind == LaneStep::Kind::kernel) return add_kernel_node(graph, after, kernel_of(step));
    CUgraphNode node = nullptr;
    if (step.kind == LaneStep::Kind::copy) {
      const CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = lane(step.from).address,
                               .srcPitch = m_size,
                               .srcHeight = 1,
                               .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                               .dstDevice = lane(step.to).address,
                               .dstPitch = m_size,
                               .dstHeight = 1,
                               .WidthInBytes = m_size,
                               .Height = 1,
                               .Depth = 1};
      driver().graph_add_memcpy_node(&node, graph, after.data(), after.size(), &copy, current_context());
    } else {
      const CUDA_MEMSET_NODE_PARAMS fill{
          .dst = lane(step.to).address, .value = step.term, .elementSize = 1, .width = m_size, .height = 1};
      driver().graph_add_memset_node(&node, graph, after.data(), after.size(), &fill, current_context());
    }
    return node;
  }

  Context& m_context;
  Resources& m_resources;
  const Gate& m_gate;
  Region m_lanes;
  std::uint64_t m_size;
  Nodes m_nodes;
  std::array<CUdeviceptr, 2> m_addresses{};
  std::uint32_t m_term = 0;
};

enum class Making { built, edges_later, captured, cloned, nested, updated, kernels_set };
constexpr std::array k_makings{"built",
                               "built with its edges added later",
                               "captured",
                               "cloned",
                               "nested in another",
                               "updated from another",
                               "with its kernels' arguments set anew"};

CUgraph first_graph(GraphMaker& maker, Resources& resources, const Program& program, Making making) {
  if (making == Making::captured) return maker.capture(program);
  const CUgraph built = maker.build(program, making == Making::edges_later);
  CUgraph graph = built;
  if (making == Making::cloned) {
    driver().graph_clone(&graph, built);
    resources.defer(driver().graph_destroy, graph);
  } else if (making == Making::nested) {
    graph = resources.graph();
    CUgraphNode node = nullptr;
    driver().graph_add_child_graph_node(&node, graph, nullptr, 0, built);
  }
  return graph;
}

void check_program(Context& context, const Gate& gate, Case& current) {
  const auto making = static_cast<Making>(current.index % k_makings.size());
  Program program = random_lane_program(current.random, 3 + 3 * (current.index / k_makings.size()));
  Bytes model = current.random.bytes(k_lanes * (1 + current.random.below(1500)));
  current.description = fmt::format("a graph of {} steps on lanes of {} bytes, {}", program.size(),
                                    model.size() / k_lanes, k_makings[static_cast<std::size_t>(making)]);
  current.size = program.size();
  const Buffer lanes(context, model);
  Resources resources(context);
  GraphMaker maker(context, resources, gate, lanes);
  const CUgraphExec executable = resources.instantiate(first_graph(maker, resources, program, making));
  lanes.expect(model, "the lanes before any launch");
  const auto run = [&](std::string_view what) {
    driver().graph_launch(executable, context.stream());
    model_lane_program(program, model);
    lanes.expect(model, what);
  };
  run("the lanes after the first launch");

  for (LaneStep& step : program) {
    const bool changes =
        making == Making::updated || (making == Making::kernels_set && step.kind == LaneStep::Kind::kernel);
    if (changes) step.term += 1 + current.random.below(255);
  }
  if (making == Making::updated) {
    CUgraphExecUpdateResultInfo outcome{};
    driver().graph_exec_update(executable, maker.build(program, false), &outcome);
  } else if (making == Making::kernels_set) {
    maker.set_kernels(executable, program);
  }
  run("the lanes after the second launch");
}

/// A graph waits for what is before it on its stream, and holds up what follows.
void check_graph_in_stream(Context& context, const Gate& gate, Case& current) {
  current.description = "a graph of a kernel, a host node and a kernel, between two launches";
  Chain chain(context);
  Resources resources(context);
  const CUstream stream = resources.stream();
  const CUgraph graph = resources.graph();
  const CUdeviceptr word = chain.address();
  const CUfunction advance = context.kernel("launch", "advance");
  chain.reset(current.random.next());

  const std::uint64_t before = chain.add().term;
  const CUgraphNode first = add_kernel_node(graph, {}, {advance, {}, pointers_to(word, chain.add().term)});
  const CUDA_HOST_NODE_PARAMS on_host{Chain::Link::run, &chain.add()};
  CUgraphNode second = nullptr;
  driver().graph_add_host_node(&second, graph, &first, 1, &on_host);
  add_kernel_node(graph, {second}, {advance, {}, pointers_to(word, chain.add().term)});
  const CUgraphExec executable = resources.instantiate(graph);

  gate.delay(stream, std::chrono::microseconds(1000));
  context.launch(advance, {.stream = stream}, word, before);
  driver().graph_launch(executable, stream);
  chain.add_kernel(stream);
  context.wait(stream);
  chain.expect_done("the chain of their updates");
}

}  // namespace

void check_graphs(Context& context) {
  Resources resources(context);
  const Gate gate(context, resources);
  context.for_cases(4 * k_makings.size(), [&](Case& current) { check_program(context, gate, current); });
  context.for_cases(1, [&](Case& current) { check_graph_in_stream(context, gate, current); });
}

}  // namespace cumatrix::suite
