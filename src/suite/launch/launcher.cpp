#include "suite/launch/launcher.hpp"

#include <utility>

#include "suite/resources.hpp"

namespace cumatrix::suite {

std::string_view name_of(Launcher launcher) {
  constexpr std::array k_names{"cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel",
                               "cuGraphAddKernelNode"};
  return k_names.at(static_cast<std::size_t>(launcher));
}

CUlaunchConfig Launch::config() {
  return {
      shape.grid.x,  shape.grid.y, shape.grid.z, shape.block.x,     shape.block.y,
      shape.block.z, shape.shared, shape.stream, attributes.data(), static_cast<unsigned>(attributes.size())};
}

CUDA_KERNEL_NODE_PARAMS Launch::node() {
  return {kernel,        shape.grid.x,  shape.grid.y,
          shape.grid.z,  shape.block.x, shape.block.y,
          shape.block.z, shape.shared,  extra ? nullptr : arguments.data(),
          extra};
}

Launch idle_launch(const Context& context) {
  static constexpr std::uint64_t k_zero = 0;
  return {context.kernel("launch_functions", "lean"), {}, pointers_to(k_zero, k_zero)};
}

CUresult try_launch(Context& context, Launcher launcher, Launch launch) {
  const Driver& cu = driver();
  Shape& shape = launch.shape;
  if (!shape.stream) shape.stream = context.stream();
  const CUDA_KERNEL_NODE_PARAMS node = launch.node();
  const auto with_sides = [&](const auto& entry, auto... rest) {
    return entry.attempt(launch.kernel, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
                         shape.block.y, shape.block.z, shape.shared, shape.stream, node.kernelParams,
                         rest...);
  };
  if (launcher == Launcher::plain) return with_sides(cu.launch_kernel, launch.extra);
  if (launcher == Launcher::cooperative) return with_sides(cu.launch_cooperative_kernel);
  if (launcher == Launcher::extended) {
    const CUlaunchConfig config = launch.config();
    return cu.launch_kernel_ex.attempt(&config, launch.kernel, node.kernelParams, launch.extra);
  }

  Resources resources(context);
  const CUgraph graph = resources.graph();
  CUgraphNode added = nullptr;
  const CUresult result = cu.graph_add_kernel_node.attempt(&added, graph, nullptr, 0, &node);
  if (result != CUDA_SUCCESS) return result;
  cu.graph_launch(resources.instantiate(graph), shape.stream);
  context.wait(shape.stream);
  return result;
}

void launch_by(Context& context, Launcher launcher, Launch launch) {
  expect_result(CUDA_SUCCESS, try_launch(context, launcher, std::move(launch)), name_of(launcher));
}

CUgraphNode add_kernel_node(CUgraph graph, const std::vector<CUgraphNode>& after, Launch launch) {
  const CUDA_KERNEL_NODE_PARAMS parameters = launch.node();
  CUgraphNode node = nullptr;
  driver().graph_add_kernel_node(&node, graph, after.data(), after.size(), &parameters);
  return node;
}

std::vector<CUgraphNode> capture_end(CUstream stream) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* end = nullptr;
  std::size_t count = 0;
  driver().stream_get_capture_info_v2(stream, &status, nullptr, nullptr, &end, &count);
  return {end, end + count};
}

}  // namespace cumatrix::suite
