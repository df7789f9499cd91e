#include <fmt/format.h>

#include <array>

#include "suite/launch/checks.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"

// Graph nodes that allocate, and that decide.
namespace cumatrix::suite {
namespace {

using TwoSeeds = std::array<std::uint64_t, 2>;

/// Two blocks are alive at once. Both are written, and then each is read into its half of `out`.
CUgraph capture_with_allocations(Context& context, Resources& resources, const Region& out, TwoSeeds seeds) {
  const std::size_t size = out.size / 2;
  // Loading a kernel is no part of the graph.
  context.kernel("memory", "write_pattern");
  context.kernel("memory", "step_bytes");
  return resources.capture(context.stream(), [&] {
    std::array blocks{Region{.size = size}, Region{.size = size}};
    for (std::size_t i = 0; i < 2; ++i) {
      driver().mem_alloc_async(&blocks[i].address, size, context.stream());
      write_pattern(context, blocks[i], seeds[i]);
    }
    for (std::size_t i = 0; i < 2; ++i) {
      step_bytes(context, out.part(i * size, size), blocks[i], 0);
      driver().mem_free_async(blocks[i].address, context.stream());
    }
  });
}

/// The same work, node by node.
CUgraph build_with_allocations(Context& context, Resources& resources, const Region& out, TwoSeeds seeds) {
  const std::uint64_t size = out.size / 2;
  const std::uint32_t term = 0;
  const Shape shape{.grid = {16}, .block = {256}};
  const CUgraph graph = resources.graph();
  std::vector<CUgraphNode> last;
  std::array<CUdeviceptr, 2> blocks{};
  for (std::size_t i = 0; i < 2; ++i) {
    CUDA_MEM_ALLOC_NODE_PARAMS allocation{.poolProps = pool_properties(), .bytesize = size};
    CUgraphNode node = nullptr;
    driver().graph_add_mem_alloc_node(&node, graph, last.data(), last.size(), &allocation);
    blocks[i] = allocation.dptr;
    last = {add_kernel_node(
        graph, {node},
        {context.kernel("memory", "write_pattern"), shape, pointers_to(blocks[i], size, seeds[i])})};
  }
  for (std::size_t i = 0; i < 2; ++i) {
    const CUdeviceptr half = out.address + i * size;
    const CUgraphNode read = add_kernel_node(
        graph, last,
        {context.kernel("memory", "step_bytes"), shape, pointers_to(half, blocks[i], size, term)});
    driver().graph_add_mem_free_node(last.data(), graph, &read, 1, blocks[i]);
  }
  return graph;
}

void check_condition(Context& context, CUgraphConditionalNodeType type, bool initially,
                     std::uint64_t rounds) {
  context.for_cases(1, [&](Case& current) {
    const bool loop = type == CU_GRAPH_COND_TYPE_WHILE;
    current.description = fmt::format("{} node that starts as {}, whose body keeps it true for {} rounds",
                                      loop ? "a WHILE" : "an IF", initially, rounds);
    const CUfunction count_round = context.kernel("launch_conditional", "count_round");
    Buffer count(context, sizeof(std::uint64_t));
    Resources resources(context);
    const CUgraph graph = resources.graph();
    CUgraphConditionalHandle handle = 0;
    driver().graph_conditional_handle_create(&handle, graph, current_context(), initially,
                                             CU_GRAPH_COND_ASSIGN_DEFAULT);
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional = {.handle = handle, .type = type, .size = 1, .ctx = current_context()};
    CUgraphNode node = nullptr;
    driver().graph_add_node(&node, graph, nullptr, nullptr, 0, &parameters);
    const CUdeviceptr address = count.address();
    add_kernel_node(parameters.conditional.phGraph_out[0], {},
                    {count_round, {}, pointers_to(address, rounds, handle)});

    const CUgraphExec executable = resources.instantiate(graph);
    const std::uint64_t if_true = loop ? rounds : 1;
    for (const char* launch :
         {"the runs of the body in the first launch", "the runs of the body in the second launch"}) {
      count.write(bytes_of(WideWords{0}));
      driver().graph_launch(executable, context.stream());
      count.expect(bytes_of(WideWords{initially ? if_true : 0}), launch);
    }
  });
}

}  // namespace

void check_graph_memory(Context& context) {
  context.for_cases(2, [&](Case& current) {
    const bool captured = current.index == 0;
    const std::size_t size = 1 + current.random.below(64 * k_kib);
    const TwoSeeds seeds{current.random.next(), current.random.next()};
    current.description =
        fmt::format("a {} graph with two allocations of {} bytes", captured ? "captured" : "built", size);
    Bytes expected = model_pattern(seeds[0], size);
    const Bytes second = model_pattern(seeds[1], size);
    expected.insert(expected.end(), second.begin(), second.end());

    Buffer out(context, expected.size());
    Resources resources(context);
    const auto make = captured ? capture_with_allocations : build_with_allocations;
    const CUgraphExec executable = resources.instantiate(make(context, resources, region_of(out), seeds));
    for (const char* launch : {"what the first launch read back", "what the second launch read back"}) {
      out.poison();
      driver().graph_launch(executable, context.stream());
      out.expect(model_step(expected, 0), launch);
    }
  });
  driver().device_graph_mem_trim(k_device);
}

void check_graph_conditions(Context& context) {
  for (const auto type : {CU_GRAPH_COND_TYPE_IF, CU_GRAPH_COND_TYPE_WHILE}) {
    for (const bool initially : {false, true})
      check_condition(context, type, initially, 2 + context.random().below(20));
  }
  check_condition(context, CU_GRAPH_COND_TYPE_WHILE, true, 1);
}

}  // namespace cumatrix::suite
