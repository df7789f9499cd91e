#include <mutex>
#include <set>

#include "fault.hpp"

// Faults in what must happen before what, and in what streams, graphs and functions tell.
namespace cumatrix::faults {
namespace {

/// A set of handles that any thread may use.
class Handles {
public:
  void put(const void* handle, bool in) {
    const std::lock_guard lock(m_mutex);
    in ? void(m_set.insert(handle)) : void(m_set.erase(handle));
  }
  bool has(const void* handle) {
    const std::lock_guard lock(m_mutex);
    return m_set.contains(handle);
  }

private:
  std::mutex m_mutex;
  std::set<const void*> m_set;
};

bool is_kernel(CUgraphNode node) {
  CUgraphNodeType type{};
  return CALL(cuGraphNodeGetType, 10000)(node, &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_KERNEL;
}

}  // namespace

FAULT(child_graph_does_not_wait, "launch.graphs", "A child graph does not wait for the kernel before it") {
  CALL(cuGraphAddChildGraphNode, 10000)
      .hook([](auto real, CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
               CUgraph child) {
        std::vector<CUgraphNode> kept(after, after + count);
        fire(std::erase_if(kept, is_kernel) > 0);
        return real(node, graph, kept.data(), kept.size(), child);
      });
}

FAULT(event_stays_done, "launch.streams",
      "An event that was seen done reads as done when it is recorded again") {
  static Handles recorded;
  static Handles done;
  CALL(cuEventRecord, 2000).hook([](auto real, CUevent event, CUstream stream) {
    recorded.put(event, true);
    return real(event, stream);
  });
  CALL(cuEventQuery, 2000).hook([](auto real, CUevent event) {
    const CUresult result = real(event);
    if (result == CUDA_SUCCESS && recorded.has(event)) done.put(event, true);
    return fire(result == CUDA_ERROR_NOT_READY && done.has(event)) ? CUDA_SUCCESS : result;
  });
  CALL(cuEventDestroy, 4000).hook([](auto real, CUevent event) {
    recorded.put(event, false);
    done.put(event, false);
    return real(event);
  });
}

FAULT(forked_stream_denies_capture, "launch.graphs",
      "A stream that joined a capture says that it is not capturing") {
  static Handles origins;
  // A null stream is the thread's own here, since the legacy one cannot capture.
  static constexpr auto named = [](CUstream stream) { return stream ? stream : CU_STREAM_PER_THREAD; };
  const auto begin = [](auto real, CUstream stream, auto... rest) {
    origins.put(named(stream), true);
    return real(stream, rest...);
  };
  CALL(cuStreamBeginCapture, 10010).hook(begin);
  CALL(cuStreamBeginCaptureToGraph, 12030).hook(begin);
  CALL(cuStreamEndCapture, 10000).hook([](auto real, CUstream stream, CUgraph* graph) {
    origins.put(named(stream), false);
    return real(stream, graph);
  });
  CALL(cuStreamIsCapturing, 10000).hook([](auto real, CUstream stream, CUstreamCaptureStatus* status) {
    const CUresult result = real(stream, status);
    if (fire(result == CUDA_SUCCESS && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE &&
             !origins.has(named(stream))))
      *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return result;
  });
}

FAULT(pool_volume_copy_drops_row, "launch.streams", "A 3-D copy from pool memory drops its row offset") {
  const auto body = [](auto real, const CUDA_MEMCPY3D* given, auto... rest) {
    CUDA_MEMCPY3D copy = *given;
    CUmemoryPool pool = nullptr;
    if (copy.srcMemoryType == CU_MEMORYTYPE_DEVICE)
      CALL(cuPointerGetAttribute, 4000)(static_cast<void*>(&pool), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                        copy.srcDevice);
    if (fire(pool && copy.srcY > 0)) copy.srcY = 0;
    return real(&copy, rest...);
  };
  CALL(cuMemcpy3D, 3020).hook(body);
  CALL(cuMemcpy3DAsync, 3020).hook(body);
}

FAULT(blocking_copy_reads_early, "launch.streams",
      "cuMemcpyDtoH waits for the legacy stream, but reads before the blocking streams have written") {
  CALL(cuMemcpyDtoH, 3020).hook([](auto real, void* to, CUdeviceptr from, std::size_t size) {
    static const CUstream own = [] {
      CUstream stream = nullptr;
      CALL(cuStreamCreate, 2000)(&stream, CU_STREAM_NON_BLOCKING);
      return stream;
    }();
    std::vector<char> early(size);
    CALL(cuMemcpyDtoHAsync, 3020)(early.data(), from, size, own);
    CALL(cuStreamSynchronize, 2000)(own);
    const CUresult result = real(to, from, size);
    if (fire(!std::equal(early.begin(), early.end(), static_cast<char*>(to))))
      std::copy(early.begin(), early.end(), static_cast<char*>(to));
    return result;
  });
}

FAULT(external_wait_ignored, "launch.graphs",
      "An event wait node waits for an event that was never recorded") {
  CALL(cuGraphInstantiateWithFlags, 11040)
      .hook([](auto real, CUgraphExec* executable, CUgraph graph, auto flags) {
        static const CUevent unused = [] {
          CUevent event = nullptr;
          CALL(cuEventCreate, 2000)(&event, CU_EVENT_DISABLE_TIMING);
          return event;
        }();
        const CUresult result = real(executable, graph, flags);
        std::vector<CUgraphNode> nodes(64);
        std::size_t count = nodes.size();
        CALL(cuGraphGetNodes, 10000)(graph, nodes.data(), &count);
        for (std::size_t i = 0; i < count && result == CUDA_SUCCESS; ++i) {
          CUgraphNodeType type{};
          CALL(cuGraphNodeGetType, 10000)(nodes[i], &type);
          if (fire(type == CU_GRAPH_NODE_TYPE_WAIT_EVENT))
            CALL(cuGraphExecEventWaitNodeSetEvent, 11010)(*executable, nodes[i], unused);
        }
        return result;
      });
}

FAULT(updated_kernel_loses_depth, "launch.graphs",
      "A kernel that is set in an executable graph gets a grid of depth 1") {
  CALL(cuGraphExecKernelNodeSetParams, 12000)
      .hook([](auto real, CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given) {
        CUDA_KERNEL_NODE_PARAMS kernel = *given;
        if (fire(kernel.gridDimZ > 1)) kernel.gridDimZ = 1;
        return real(executable, node, &kernel);
      });
}

FAULT(occupancy_ignores_shared, "launch.functions", "Occupancy with flags leaves out dynamic shared memory") {
  CALL(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 7000)
      .hook([](auto real, int* blocks, CUfunction kernel, int threads, std::size_t shared, unsigned flags) {
        fire(shared > 0);
        return real(blocks, kernel, threads, 0, flags);
      });
}

FAULT(capture_mode_relaxed, "launch.settings", "A capture of the thread-local mode forbids nothing") {
  CALL(cuStreamBeginCapture, 10010).hook([](auto real, CUstream stream, CUstreamCaptureMode mode) {
    return real(stream,
                fire(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) ? CU_STREAM_CAPTURE_MODE_RELAXED : mode);
  });
}

}  // namespace cumatrix::faults
