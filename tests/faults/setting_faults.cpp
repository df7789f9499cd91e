#include "fault.hpp"

// Faults in the rarer arguments of calls: long lists, far sizes, attributes and refusals.
namespace cumatrix::faults {

FAULT(fill_node_stays_enabled, "launch.graphs", "A fill node that is disabled says so, and still runs") {
  static thread_local CUgraphNode denied = nullptr;
  CALL(cuGraphNodeSetEnabled, 11060)
      .hook([](auto real, CUgraphExec executable, CUgraphNode node, unsigned enabled) {
        CUgraphNodeType type{};
        CALL(cuGraphNodeGetType, 10000)(node, &type);
        denied = fire(type == CU_GRAPH_NODE_TYPE_MEMSET && enabled == 0) ? node : nullptr;
        return denied ? CUDA_SUCCESS : real(executable, node, enabled);
      });
  CALL(cuGraphNodeGetEnabled, 11060)
      .hook([](auto real, CUgraphExec executable, CUgraphNode node, unsigned* enabled) {
        const CUresult result = real(executable, node, enabled);
        if (node == denied) *enabled = 0;
        return result;
      });
}

FAULT(node_keeps_eight_edges, "launch.graphs", "A kernel node gets only its first eight dependencies") {
  CALL(cuGraphAddKernelNode, 12000)
      .hook([](auto real, auto node, auto graph, auto after, std::size_t count, auto kernel) {
        return real(node, graph, after, fire(count > 8) ? 8 : count, kernel);
      });
}

FAULT(value_batch_cut, "launch.value-waits", "A batch of over 64 operations leaves out its last write") {
  CALL(cuStreamBatchMemOp, 11070)
      .hook([](auto real, CUstream stream, unsigned count, CUstreamBatchMemOpParams* list, unsigned flags) {
        return real(stream, count - fire(count > 64), list, flags);
      });
}

FAULT(fourth_attribute_dropped, "launch.settings", "A launch heeds only three attributes") {
  CALL(cuLaunchKernelEx, 11060).hook([](auto real, const CUlaunchConfig* given, auto... rest) {
    CUlaunchConfig config = *given;
    if (fire(config.numAttrs > 3)) config.numAttrs = 3;
    return real(&config, rest...);
  });
}

FAULT(edge_data_dropped, "launch.settings", "cuGraphAddDependencies makes every edge an ordinary one") {
  CALL(cuGraphAddDependencies, 12030)
      .hook([](auto real, auto graph, auto from, auto to, const CUgraphEdgeData* data, auto count) {
        fire(data != nullptr);
        return real(graph, from, to, nullptr, count);
      });
}

FAULT(completion_event_unrecorded, "launch.dependent", "A launch does not record its completion event") {
  CALL(cuLaunchKernelEx, 11060).hook([](auto real, const CUlaunchConfig* given, auto... rest) {
    CUlaunchConfig config = *given;
    config.numAttrs -=
        fire(config.numAttrs == 1 && config.attrs->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT);
    return real(&config, rest...);
  });
}

FAULT(milliseconds_of_1024, "launch.settings", "A millisecond between events has 1,024 microseconds") {
  CALL(cuEventElapsedTime, 12080).hook([](auto real, float* time, auto... events) {
    const CUresult result = real(time, events...);
    if (fire(result == CUDA_SUCCESS)) *time /= 1.024F;
    return result;
  });
}

FAULT(capture_lets_a_wait_pass, "launch.settings", "Synchronising a stream that is capturing succeeds") {
  CALL(cuStreamSynchronize, 2000).hook([](auto real, CUstream stream) {
    CUstreamCaptureStatus status{};
    CALL(cuStreamIsCapturing, 10000)(stream, &status);
    return fire(status == CU_STREAM_CAPTURE_STATUS_ACTIVE) ? CUDA_SUCCESS : real(stream);
  });
}

FAULT(rows_in_16_bits, "memory.fills", "A pitched 8-bit fill cuts its height to 16 bits") {
  CALL(cuMemsetD2D8Async, 3020)
      .hook([](auto real, auto to, auto pitch, auto value, auto width, std::size_t height, auto stream) {
        return real(to, pitch, value, width, fire(height > 0xFFFF) ? height & 0xFFFF : height, stream);
      });
}

FAULT(long_upload_cut, "memory.large", "An upload of over 16 MiB loses what follows them") {
  CALL(cuMemcpyHtoDAsync, 3020)
      .hook([](auto real, CUdeviceptr to, const void* from, std::size_t size, CUstream stream) {
        return real(to, from, fire(size > 16 << 20) ? 16 << 20 : size, stream);
      });
}

FAULT(batch_reads_source_late, "memory.batch-copies",
      "A batch reads in stream order what it must read during the call") {
  CALL(cuMemcpyBatchAsync, 13000)
      .hook([](auto real, auto to, auto from, auto sizes, auto count, CUmemcpyAttributes* given, auto firsts,
               std::size_t kinds, CUstream stream) {
        std::vector attributes(given, given + kinds);
        for (CUmemcpyAttributes& one : attributes) {
          if (fire(one.srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL))
            one.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
        }
        return real(to, from, sizes, count, attributes.data(), firsts, kinds, stream);
      });
}

FAULT(only_first_page_protected, "memory.mappings",
      "Access is taken away from the first 2 MiB of a range alone") {
  CALL(cuMemSetAccess, 10020)
      .hook([](auto real, CUdeviceptr start, std::size_t size, const CUmemAccessDesc* access,
               std::size_t count) {
        return real(start,
                    fire(size > 2 << 20 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READ) ? 2 << 20 : size,
                    access, count);
      });
}

FAULT(partial_trim_ignored, "memory.pool-settings", "A trim that is to keep some memory keeps all") {
  CALL(cuMemPoolTrimTo, 11020).hook([](auto real, CUmemoryPool pool, std::size_t keep) {
    return fire(keep > 0) ? CUDA_SUCCESS : real(pool, keep);
  });
}

FAULT(range_told_by_first_page, "memory.managed-ranges",
      "A managed range has the attributes of its first page") {
  CALL(cuMemRangeGetAttributes, 8000)
      .hook([](auto real, auto data, auto sizes, auto attributes, auto count, CUdeviceptr start,
               std::size_t size) {
        return real(data, sizes, attributes, count, start, fire(size > 4096) ? 4096 : size);
      });
}

}  // namespace cumatrix::faults
