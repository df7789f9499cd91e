#pragma once

#include <array>
#include <map>
#include <vector>

#include "suite/launch/programs/bench.hpp"

// A script's operations, in the driver's terms.
namespace cumatrix::suite {

/// The driver's objects for one run of one script.
struct Stage {
  Stage(ProgramBench& on, const Script& of)
      : bench(on), script(of), resources(on.context()), graphs(of.graphs.size()), nodes(of.graphs.size()) {}

  Region slot(std::size_t work) const;

  ProgramBench& bench;
  const Script& script;
  Resources resources;
  std::array<CUevent, k_events> events{};
  std::array<CUdeviceptr, k_most_works> blocks{};  ///< By their kernels.
  std::vector<CUgraph> graphs;
  std::vector<std::vector<CUgraphNode>> nodes;
};

/// The arguments of an operation. Only those of its verb are set, and they point into this object.
struct Parameters {
  Parameters(const Stage& stage, const Operation& operation);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  CUDA_KERNEL_NODE_PARAMS kernel{};
  CUDA_HOST_NODE_PARAMS host{};
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE, .dstMemoryType = CU_MEMORYTYPE_DEVICE};
  CUDA_MEMSET_NODE_PARAMS fill{};
  CUDA_BATCH_MEM_OP_NODE_PARAMS batch{};
  CUDA_MEM_ALLOC_NODE_PARAMS allocation{};
  CUdeviceptr block = 0;
  CUevent event = nullptr;

  struct KernelArguments {
    CUdeviceptr board;
    CUdeviceptr slot;
    std::uint32_t work;
    std::uint32_t term;
  } arguments{};

private:
  void set_kernel(const Stage& stage, std::size_t index);
  void set_copy(const Stage& stage, std::size_t index);
  void set_values(const Stage& stage, const Operation& operation);

  std::size_t m_packed_size = sizeof(KernelArguments);
  std::array<void*, 5> m_pointers{};
  std::array<CUstreamBatchMemOpParams, 2> m_values{};
};

/// The flavour of the driver, and the handle, by which an action names its stream.
const Driver& driver_for(const Action& action);
CUstream stream_for(const Stage& stage, const Action& action);

/// Puts the action's operation on its stream, which may be capturing.
void enqueue(Stage& stage, const Action& action);

}  // namespace cumatrix::suite
