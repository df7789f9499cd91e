#include <fmt/format.h>

#include <array>

#include "suite/launch/checks.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/patterns.hpp"

// What the random programs leave out of the graph nodes that allocate, and that decide.
namespace cumatrix::suite {
namespace {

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

void check_graph_memory_counters(Context& context) {
  context.for_cases(1, [&](Case& current) {
    const Driver& cu = driver();
    const std::size_t size = 2 * k_mib + current.random.below(k_mib);
    current.description = fmt::format("the counters of graph memory around a block of {} bytes", size);
    const auto counter = [&](CUgraphMem_attribute which) {
      cuuint64_t bytes = ~cuuint64_t{0};
      cu.device_get_graph_mem_attribute(k_device, which, &bytes);
      return static_cast<std::int64_t>(bytes);
    };
    const std::array marks{CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH};
    const std::array levels{CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT};
    const auto expect_held = [&](const auto& counters, std::string_view when) {
      const std::int64_t used = counter(counters[0]);
      const std::int64_t reserved = counter(counters[1]);
      expect(used >= static_cast<std::int64_t>(size) && reserved >= used,
             fmt::format("{}, {} bytes are used and {} reserved", when, used, reserved));
    };
    {
      Resources resources(context);
      const CUgraph graph = resources.graph();
      CUDA_MEM_ALLOC_NODE_PARAMS block{.poolProps = pool_properties(), .bytesize = size};
      CUgraphNode node = nullptr;
      cu.graph_add_mem_alloc_node(&node, graph, nullptr, 0, &block);
      const CUgraphExec executable = resources.instantiate(graph);
      cu.graph_launch(executable, context.stream());
      expect_result(CUDA_ERROR_INVALID_VALUE, cu.graph_launch.attempt(executable, context.stream()),
                    "a second launch while the block lives");
      const Region region{.address = block.dptr, .size = size};
      write_pattern(context, region.part(size - k_kib, k_kib), context.seed());
      context.wait();
      // A block that its graph does not free outlives the launch, and a trim.
      cu.device_graph_mem_trim(k_device);
      expect_pattern(context, region.part(size - k_kib, k_kib), context.seed(), "the block's end");
      expect_held(levels, "while it lives");
      cu.mem_free_async(block.dptr, context.stream());
      cu.stream_synchronize(context.stream());
    }
    cu.ctx_synchronize();
    cu.device_graph_mem_trim(k_device);
    expect_held(marks, "at the most");
    for (std::size_t i = 0; i < marks.size(); ++i) {
      context.expect_equal(0, counter(levels[i]), "the graph memory after a trim");
      cuuint64_t zero = 0;
      const std::int64_t other = counter(marks.at(1 - i));
      cu.device_set_graph_mem_attribute(k_device, marks[i], &zero);
      context.expect_equal(other, counter(marks.at(1 - i)), "one high-water mark after the other's reset");
      context.expect_equal(0, counter(marks[i]), "a high-water mark that was reset");
    }
  });
}

void check_loops(Context& context) {
  for (const auto type : {CU_GRAPH_COND_TYPE_IF, CU_GRAPH_COND_TYPE_WHILE}) {
    for (const bool initially : {false, true})
      check_condition(context, type, initially, 2 + context.random().below(20));
  }
  check_condition(context, CU_GRAPH_COND_TYPE_WHILE, true, 1);
}

}  // namespace cumatrix::suite
