#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "suite/context.hpp"

namespace cumatrix::suite {

/// The driver's ways to start a kernel, each of which passes shapes and arguments by code of its own.
enum class Launcher { plain, extended, cooperative, graph_node };
constexpr std::array k_general_launchers{Launcher::plain, Launcher::extended, Launcher::graph_node};
std::string_view name_of(Launcher launcher);

/// Pointers to arguments, each of the very size of its parameter. They must outlive the launch call.
template <typename... Arguments>
std::vector<void*> pointers_to(const Arguments&... arguments) {
  return {const_cast<Arguments*>(&arguments)...};
}

struct Launch {
  CUfunction kernel = nullptr;
  Shape shape;  ///< Its `cluster` is not used, and shared memory is not opted in.
  std::vector<void*> arguments;
  void** extra = nullptr;                     ///< In place of `arguments`; not for a cooperative launch.
  std::vector<CUlaunchAttribute> attributes;  ///< For an extended launch.

  /// These two point into this launch.
  CUlaunchConfig config();
  CUDA_KERNEL_NODE_PARAMS node();
};

/// Of a kernel that touches no memory.
Launch idle_launch(const Context& context);

/// What the driver said.
CUresult try_launch(Context& context, Launcher launcher, Launch launch);
/// Throws Failure if it refused.
void launch_by(Context& context, Launcher launcher, Launch launch);

CUgraphNode add_kernel_node(CUgraph graph, const std::vector<CUgraphNode>& after, Launch launch);

/// The nodes that the next work on a capturing stream would follow.
std::vector<CUgraphNode> capture_end(CUstream stream);

}  // namespace cumatrix::suite
