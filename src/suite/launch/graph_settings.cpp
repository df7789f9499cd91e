#include <fmt/format.h>

#include "cumatrix/base/files.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"

// What graphs are told to keep, and what they tell, beyond the nodes and edges of the random programs.
namespace cumatrix::suite {
namespace {

void check_executable_flags(Context& context, Case& current) {
  const Driver& cu = driver();
  current.description = "the flags of an executable graph";
  Resources resources(context);
  const CUgraph graph = resources.graph();
  add_kernel_node(graph, {}, idle_launch(context));
  const cuuint64_t flags = current.index / 2 % 2 == 0 ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY
                                                      : CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = flags};
  CUgraphExec executable = nullptr;
  current.index % 2 == 0 ? cu.graph_instantiate_with_flags(&executable, graph, flags)
                         : cu.graph_instantiate_with_params(&executable, graph, &parameters);
  resources.defer(cu.graph_exec_destroy, executable);
  cuuint64_t told = 0;
  cu.graph_exec_get_flags(executable, &told);
  // Driver 580 does not tell of the flag for priorities.
  expect(told == flags || (told == 0 && flags == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY),
         fmt::format("the executable graph's flags are {}, expected {}", told, flags));
}

void check_dot_file(Context& context, Case& current) {
  current.description = "the DOT file of a chain of three kernels";
  Launch idle = idle_launch(context);
  idle.shape = {.grid = {4321}, .block = {57}};
  Resources resources(context);
  const CUgraph graph = resources.graph();
  std::vector<CUgraphNode> last;
  for (int node = 0; node < 3; ++node) last = {add_kernel_node(graph, last, idle)};
  const TemporaryFolder folder;
  const Path file = folder.path() / "graph.dot";
  driver().graph_debug_dot_print(graph, file.string().c_str(), CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS);
  const std::string text = read_file(file).value_or("");
  for (const std::string_view part : {"digraph", "->", "lean", "4321"})
    expect(text.find(part) != std::string::npos, fmt::format("it lacks '{}'", part));
}

}  // namespace

void check_graph_settings(Context& context) {
  context.for_cases(4, [&](Case& current) { check_executable_flags(context, current); });
  context.for_cases(1, [&](Case& current) { check_dot_file(context, current); });
}

}  // namespace cumatrix::suite
