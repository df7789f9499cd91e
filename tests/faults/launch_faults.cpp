#include <atomic>
#include <utility>

#include "fault.hpp"

namespace cumatrix::faults {
namespace {

/// The arguments of cuLaunchKernel.
struct Launch {
  CUfunction kernel;
  unsigned grid_x, grid_y, grid_z, block_x, block_y, block_z, shared;
  CUstream stream;
  void** arguments;
  void** extra;

  CUresult by(PFN_cuLaunchKernel_v4000 entry) const {
    return entry(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, arguments, extra);
  }

  std::vector<std::size_t> argument_sizes() const {
    std::vector<std::size_t> sizes;
    std::size_t offset = 0;
    std::size_t size = 0;
    while (arguments &&
           CALL(cuFuncGetParamInfo, 12040)(kernel, sizes.size(), &offset, &size) == CUDA_SUCCESS) {
      sizes.push_back(size);
    }
    return sizes;
  }
};

template <typename Body>
void hook_launch(Body body) {
  CALL(cuLaunchKernel, 4000).hook([=](auto real, auto... arguments) {
    return body(real, Launch{arguments...});
  });
}

/// Zeroes each argument's bytes from `kept(index, size)` on.
template <typename Kept>
void cut_arguments(Kept kept) {
  hook_launch([=](auto real, Launch launch) {
    std::vector<std::vector<char>> copies;
    std::vector<void*> pointers;
    for (const std::size_t size : launch.argument_sizes()) {
      const std::size_t count = kept(pointers.size(), size);
      fire(count < size);
      char* copy = copies.emplace_back(size).data();
      std::copy_n(static_cast<const char*>(launch.arguments[pointers.size()]), count, copy);
      pointers.push_back(copy);
    }
    if (!pointers.empty()) launch.arguments = pointers.data();
    return launch.by(real);
  });
}

/// Runs `work` at once, on a stream that waits for no other.
template <typename Work>
CUresult out_of_order(const Work& work) {
  fire();
  CUstream own = nullptr;
  CALL(cuStreamCreate, 2000)(&own, CU_STREAM_NON_BLOCKING);
  const CUresult result = work(own);
  CALL(cuStreamSynchronize, 2000)(own);
  CALL(cuStreamDestroy, 4000)(own);
  return result;
}

}  // namespace

FAULT(argument_dropped, "launch.arguments", "A kernel's 18th argument arrives as zero") {
  cut_arguments([](std::size_t index, std::size_t size) { return index == 17 ? 0 : size; });
}

FAULT(large_argument_cut, "launch.large-arguments", "An argument of over 4 KiB loses its last byte") {
  cut_arguments([](std::size_t, std::size_t size) { return size - (size > 4096); });
}

FAULT(parameter_aligned_to_64, "launch.arguments",
      "A parameter of 128 bytes is said to lie 64 bytes earlier") {
  CALL(cuFuncGetParamInfo, 12040)
      .hook([](auto real, CUfunction kernel, std::size_t index, std::size_t* offset, std::size_t* size) {
        const CUresult result = real(kernel, index, offset, size);
        if (fire(result == CUDA_SUCCESS && *size == 128 && *offset >= 128)) *offset -= 64;
        return result;
      });
}

FAULT(deepest_grid_one_short, "launch.shapes", "A grid that is 65,535 deep loses its last layer") {
  hook_launch([](auto real, Launch launch) {
    launch.grid_z -= fire(launch.grid_z == 65535);
    return launch.by(real);
  });
}

FAULT(illegal_block_swallowed, "launch.shapes", "A block that is too deep succeeds, and runs nothing") {
  hook_launch(
      [](auto real, Launch launch) { return fire(launch.block_z > 64) ? CUDA_SUCCESS : launch.by(real); });
}

FAULT(one_launch_of_many_lost, "launch.latency", "The 400th launch in a row of a one-thread kernel is lost") {
  hook_launch([](auto real, Launch launch) {
    thread_local CUfunction last = nullptr;
    thread_local int in_a_row = 0;
    in_a_row = std::exchange(last, launch.kernel) == launch.kernel ? in_a_row + 1 : 1;
    return fire(in_a_row == 400 && launch.grid_x == 1 && launch.block_x == 1) ? CUDA_SUCCESS
                                                                              : launch.by(real);
  });
}

FAULT(shared_memory_rounded, "launch.shared-memory", "Dynamic shared memory is rounded up to 16 bytes") {
  hook_launch([](auto real, Launch launch) {
    if (fire(launch.shared % 16 != 0)) launch.shared += 16 - launch.shared % 16;
    return launch.by(real);
  });
}

FAULT(event_wait_ignored, "launch.streams", "No stream waits for an event") {
  CALL(cuStreamWaitEvent, 3020).hook([](auto, auto...) {
    fire();
    return CUDA_SUCCESS;
  });
}

FAULT(urgent_stream_does_not_wait, "launch.streams", "A stream of high priority waits for no event") {
  CALL(cuStreamWaitEvent, 3020).hook([](auto real, CUstream stream, auto... rest) {
    int priority = 0;
    CALL(cuStreamGetPriority, 5050)(stream, &priority);
    return fire(priority < 0) ? CUDA_SUCCESS : real(stream, rest...);
  });
}

FAULT(event_synchronize_returns_early, "launch.streams", "cuEventSynchronize does not wait") {
  CALL(cuEventSynchronize, 2000).hook([](auto real, CUevent event) {
    return fire(CALL(cuEventQuery, 2000)(event) == CUDA_ERROR_NOT_READY) ? CUDA_SUCCESS : real(event);
  });
}

FAULT(callback_runs_at_once, "launch.streams", "A stream's callback runs when it is added") {
  CALL(cuStreamAddCallback, 5000)
      .hook([](auto, CUstream stream, CUstreamCallback callback, void* data, unsigned) {
        fire();
        callback(stream, CUDA_SUCCESS, data);
        return CUDA_SUCCESS;
      });
}

FAULT(volume_copy_leaves_stream, "launch.streams", "cuMemcpy3DAsync runs outside its stream") {
  CALL(cuMemcpy3DAsync, 3020).hook([](auto real, const CUDA_MEMCPY3D* box, CUstream) {
    return out_of_order([&](CUstream own) { return real(box, own); });
  });
}

FAULT(batch_loses_its_stream, "launch.streams",
      "cuMemcpyBatchAsync of 13.0 misses its stream, which moved up one place") {
  CALL(cuMemcpyBatchAsync, 13000)
      .hook([](auto real, auto to, auto from, auto sizes, auto count, auto attributes, auto firsts,
               auto kinds, CUstream) {
        return out_of_order(
            [&](CUstream own) { return real(to, from, sizes, count, attributes, firsts, kinds, own); });
      });
}

FAULT(wide_value_wait_ignored, "launch.value-waits", "A 64-bit wait for equality passes at once") {
  CALL(cuStreamWaitValue64, 11070)
      .hook([](auto real, CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned test) {
        return fire(test == CU_STREAM_WAIT_VALUE_EQ) ? CUDA_SUCCESS : real(stream, address, value, test);
      });
}

FAULT(blocking_stream_does_not_block, "launch.default-streams", "Every stream is non-blocking") {
  CALL(cuStreamCreate, 2000).hook([](auto real, CUstream* stream, unsigned flags) {
    fire(flags == CU_STREAM_DEFAULT);
    return real(stream, CU_STREAM_NON_BLOCKING);
  });
}

FAULT(occupancy_understated, "launch.cooperative", "One block fewer is said to fit a multiprocessor") {
  CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050).hook([](auto real, int* blocks, auto... rest) {
    const CUresult result = real(blocks, rest...);
    *blocks -= fire(result == CUDA_SUCCESS && *blocks > 1);
    return result;
  });
}

FAULT(cluster_sides_swapped, "launch.clusters",
      "A cluster's height and depth change places, where the grid allows") {
  CALL(cuLaunchKernelEx, 11060).hook([](auto real, const CUlaunchConfig* given, auto... rest) {
    CUlaunchConfig config = *given;
    std::vector<CUlaunchAttribute> attributes(config.attrs, config.attrs + config.numAttrs);
    for (CUlaunchAttribute& attribute : attributes) {
      auto& sides = attribute.value.clusterDim;
      if (fire(attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && sides.y != sides.z &&
               sides.y * sides.z > 0 && config.gridDimY % sides.z == 0 && config.gridDimZ % sides.y == 0)) {
        std::swap(sides.y, sides.z);
      }
    }
    config.attrs = attributes.data();
    return real(&config, rest...);
  });
}

FAULT(graph_edge_dropped, "launch.graphs", "cuGraphAddDependencies leaves out the last edge") {
  CALL(cuGraphAddDependencies, 10000)
      .hook([](auto real, CUgraph graph, auto from, auto to, std::size_t count) {
        return fire(count > 0) && count == 1 ? CUDA_SUCCESS : real(graph, from, to, count - (count > 0));
      });
}

FAULT(graph_update_ignored, "launch.graphs", "An update of an executable graph changes nothing") {
  CALL(cuGraphExecUpdate, 12000).hook([](auto, CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo* outcome) {
    fire();
    *outcome = {};
    return CUDA_SUCCESS;
  });
}

FAULT(condition_default_lost, "launch.graph-conditions", "A condition starts as false whatever its default") {
  CALL(cuGraphConditionalHandleCreate, 12030)
      .hook([](auto real, auto handle, CUgraph graph, CUcontext context, unsigned value, unsigned flags) {
        fire(value != 0);
        return real(handle, graph, context, 0, flags);
      });
}

FAULT(green_context_unconfined, "launch.green-contexts", "A green context runs on the whole GPU") {
  CALL(cuCtxFromGreenCtx, 12040).hook([](auto, CUcontext* context, CUgreenCtx) {
    fire();
    return CALL(cuCtxGetCurrent, 4000)(context);
  });
}

FAULT(graph_runs_only_once, "launch.graph-memory", "A graph that is launched twice in a row runs once") {
  static std::atomic<CUgraphExec> last;
  CALL(cuGraphLaunch, 10000).hook([](auto real, CUgraphExec graph, CUstream stream) {
    return fire(last.exchange(graph) == graph) ? CUDA_SUCCESS : real(graph, stream);
  });
}

}  // namespace cumatrix::faults
