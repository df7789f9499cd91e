// Written from cuda.h alone, without sight of the checks.

#include <mutex>
#include <set>

#include "fault.hpp"
#include "memo.hpp"

namespace cumatrix::faults {
namespace {

/// A graph's nodes, or none if they cannot be read.
std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  std::size_t count = 0;
  if (!ok(CALL(cuGraphGetNodes, 10000)(graph, nullptr, &count)) || count == 0) return {};
  std::vector<CUgraphNode> nodes(count);
  if (!ok(CALL(cuGraphGetNodes, 10000)(graph, nodes.data(), &count))) return {};
  nodes.resize(std::min(count, nodes.size()));
  return nodes;
}

CUgraphNodeType type_of(CUgraphNode node) {
  CUgraphNodeType type{};
  return ok(CALL(cuGraphNodeGetType, 10000)(node, &type)) ? type : CU_GRAPH_NODE_TYPE_GRAPH;
}

/// `wanted`, then the capture's other present dependencies. Adds none if the graph holds a node that may
/// wait for something outside it, so the added edges cannot close a cycle of waits.
std::vector<CUgraphNode> with_old_dependencies(CUstream stream, CUgraphNode* wanted, std::size_t count) {
  std::vector<CUgraphNode> all(wanted, wanted + count);
  CUstreamCaptureStatus status{};
  CUgraph graph{};
  const CUgraphNode* present{};
  std::size_t size = 0;
  if (!ok(CALL(cuStreamGetCaptureInfo, 11030)(stream, &status, nullptr, &graph, &present, &size)) ||
      status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    return all;
  }
  const std::vector<CUgraphNode> old(present, present + size);
  const auto nodes = nodes_of(graph);
  const auto plain = [](CUgraphNode node) {
    const auto type = type_of(node);
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_EMPTY;
  };
  if (nodes.empty() || !std::ranges::all_of(nodes, plain)) return all;
  for (CUgraphNode node : old) {
    if (std::ranges::find(all, node) == all.end()) all.push_back(node);
  }
  return all;
}

/// Whether the node is a fill that follows nothing.
bool is_root_fill(CUgraphNode node) {
  std::size_t count = 0;
  return type_of(node) == CU_GRAPH_NODE_TYPE_MEMSET &&
         ok(CALL(cuGraphNodeGetDependencies, 10000)(node, nullptr, &count)) && count == 0;
}

}  // namespace

FAULT(blind_fill_update_reaches_graph, "launch.*",
      "A new fill value given to an executable graph also lands in the graph that it was made from") {
  CALL(cuGraphExecMemsetNodeSetParams, 10020)
      .hook([](auto real, CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* wanted,
               CUcontext context) {
        const CUresult result = real(exec, node, wanted, context);
        CUDA_MEMSET_NODE_PARAMS source{};
        if (ok(result) && ok(CALL(cuGraphMemsetNodeGetParams, 10000)(node, &source)) &&
            source.dst == wanted->dst && source.elementSize == wanted->elementSize &&
            source.value != wanted->value) {
          source.value = wanted->value;
          fire(ok(CALL(cuGraphMemsetNodeSetParams, 10000)(node, &source)));
        }
        return result;
      });
}

FAULT(blind_copy_update_cannot_grow, "launch.*",
      "A copy that is made longer in an executable graph takes its new addresses but keeps its old length") {
  CALL(cuGraphExecMemcpyNodeSetParams, 10020)
      .hook(
          [](auto real, CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D* wanted, CUcontext context) {
            const CUresult result = real(exec, node, wanted, context);
            CUDA_MEMCPY3D old{.srcMemoryType = CU_MEMORYTYPE_HOST, .dstMemoryType = CU_MEMORYTYPE_HOST};
            if (ok(result) && ok(CALL(cuGraphMemcpyNodeGetParams, 10000)(node, &old)) &&
                old.WidthInBytes > 0 && old.WidthInBytes < wanted->WidthInBytes) {
              CUDA_MEMCPY3D shorter = *wanted;
              shorter.WidthInBytes = old.WidthInBytes;
              fire(ok(real(exec, node, &shorter, context)));
            }
            return result;
          });
}

FAULT(blind_replaced_capture_end_stays, "launch.*",
      "Replacing a capturing stream's dependencies adds the new ones and keeps the old") {
  CALL(cuStreamUpdateCaptureDependencies, 11030)
      .hook([](auto real, CUstream stream, CUgraphNode* nodes, std::size_t count, unsigned flags) {
        if (stream && (nodes || count == 0) && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
          auto all = with_old_dependencies(stream, nodes, count);
          if (fire(all.size() > count)) return real(stream, all.data(), all.size(), flags);
        }
        return real(stream, nodes, count, flags);
      });
  CALL(cuStreamUpdateCaptureDependencies, 12030)
      .hook([](auto real, CUstream stream, CUgraphNode* nodes, const CUgraphEdgeData* edges,
               std::size_t count, unsigned flags) {
        if (stream && (nodes || count == 0) && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
          auto all = with_old_dependencies(stream, nodes, count);
          if (fire(all.size() > count)) {
            std::vector<CUgraphEdgeData> data(all.size());
            if (edges) std::copy_n(edges, count, data.begin());
            return real(stream, all.data(), edges ? data.data() : nullptr, all.size(), flags);
          }
        }
        return real(stream, nodes, edges, count, flags);
      });
}

FAULT(blind_thread_mode_comes_back_global, "launch.*",
      "Exchanging a thread's capture mode hands back global where the mode was thread-local") {
  CALL(cuThreadExchangeStreamCaptureMode, 10010).hook([](auto real, CUstreamCaptureMode* mode) {
    const CUresult result = real(mode);
    if (fire(ok(result) && *mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)) {
      *mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    }
    return result;
  });
}

FAULT(blind_shared_limit_never_comes_down, "launch.*",
      "A function's limit on dynamic shared memory, once above 48 KiB, ignores each lower value") {
  CALL(cuFuncSetAttribute, 9000).hook([](auto real, CUfunction function, CUfunction_attribute which, int to) {
    int before = 0;
    const bool lowers = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && to >= 0 &&
                        ok(CALL(cuFuncGetAttribute, 2020)(&before, which, function)) && before > 48 * 1024 &&
                        to < before;
    return real(function, which, fire(lowers) ? before : to);
  });
}

FAULT(blind_clone_forgets_kernel_priority, "launch.*",
      "The kernel nodes of a cloned graph go back to the default priority") {
  CALL(cuGraphClone, 10000).hook([](auto real, CUgraph* clone, CUgraph original) {
    const CUresult result = real(clone, original);
    if (!ok(result)) return result;
    for (CUgraphNode node : nodes_of(*clone)) {
      CUkernelNodeAttrValue value{};
      if (type_of(node) == CU_GRAPH_NODE_TYPE_KERNEL &&
          ok(CALL(cuGraphKernelNodeGetAttribute, 11000)(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value)) &&
          value.priority != 0) {
        value.priority = 0;
        fire(ok(CALL(cuGraphKernelNodeSetAttribute, 11000)(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value)));
      }
    }
    return result;
  });
}

FAULT(blind_deep_grid_held_to_block_limit, "launch.*",
      "An extended launch refuses a grid that is deeper than 64, which is the limit for a block") {
  CALL(cuLaunchKernelEx, 11060).hook([](auto real, const CUlaunchConfig* config, auto... rest) {
    if (fire(config && config->gridDimZ > 64 && config->gridDimZ <= 65535)) return CUDA_ERROR_INVALID_VALUE;
    return real(config, rest...);
  });
}

FAULT(blind_unfinished_time_is_zero, "launch.*",
      "The time up to an event that is not yet reached reads as zero, with success") {
  const auto body = [](auto real, float* milliseconds, CUevent start, CUevent end) {
    const CUresult result = real(milliseconds, start, end);
    if (!fire(result == CUDA_ERROR_NOT_READY && milliseconds)) return result;
    *milliseconds = 0;
    return CUDA_SUCCESS;
  };
  CALL(cuEventElapsedTime, 2000).hook(body);
  CALL(cuEventElapsedTime, 12080).hook(body);
}

FAULT(blind_update_enables_fill_node, "launch.*", "New parameters switch a disabled memset node back on") {
  const auto update = [](auto real, CUgraphExec exec, CUgraphNode node, auto... rest) {
    const CUresult result = real(exec, node, rest...);
    unsigned enabled = 1;
    if (ok(result) && type_of(node) == CU_GRAPH_NODE_TYPE_MEMSET &&
        ok(CALL(cuGraphNodeGetEnabled, 11060)(exec, node, &enabled)) && fire(!enabled)) {
      CALL(cuGraphNodeSetEnabled, 11060)(exec, node, 1);
    }
    return result;
  };
  CALL(cuGraphExecMemsetNodeSetParams, 10020).hook(update);
  CALL(cuGraphExecNodeSetParams, 12020).hook(update);
}

FAULT(blind_block_size_prefers_constant, "launch.*",
      "The block size suggestion uses the constant shared size although a callback is given") {
  CALL(cuOccupancyMaxPotentialBlockSize, 6050)
      .hook([](auto real, int* grid, int* block, CUfunction function, CUoccupancyB2DSize callback,
               std::size_t shared, int limit) {
        const CUresult result = real(grid, block, function, callback, shared, limit);
        int other_grid = 0, other_block = 0;
        if (ok(result) && callback && shared &&
            ok(real(&other_grid, &other_block, function, nullptr, shared, limit)) &&
            fire(other_block > 0 && (other_grid != *grid || other_block != *block))) {
          *grid = other_grid;
          *block = other_block;
        }
        return result;
      });
}

FAULT(blind_attribute_copy_keeps_window, "launch.*",
      "Copying from a stream without an access policy window leaves the destination's window") {
  CALL(cuStreamCopyAttributes, 11000).hook([](auto real, CUstream to, CUstream from) {
    constexpr auto id = CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW;
    CUstreamAttrValue before{}, after{};
    const bool had_window =
        to && ok(CALL(cuStreamGetAttribute, 11000)(to, id, &before)) && before.accessPolicyWindow.num_bytes;
    const CUresult result = real(to, from);
    if (ok(result) && had_window && ok(CALL(cuStreamGetAttribute, 11000)(to, id, &after)) &&
        after.accessPolicyWindow.num_bytes == 0) {
      fire(ok(CALL(cuStreamSetAttribute, 11000)(to, id, &before)));
    }
    return result;
  });
}

FAULT(blind_host_join_loses_fill, "launch.*",
      "A host node with several dependencies loses the last if that is a root memset") {
  CALL(cuGraphAddHostNode, 10000)
      .hook([](auto real, CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
               const CUDA_HOST_NODE_PARAMS* params) {
        const CUresult result = real(node, graph, after, count, params);
        if (ok(result) && count >= 2 && is_root_fill(after[count - 1])) {
          fire(ok(CALL(cuGraphRemoveDependencies, 10000)(graph, &after[count - 1], node, 1)));
        }
        return result;
      });
}

FAULT(blind_capture_to_graph_is_relaxed, "launch.*", "A capture into an existing graph ignores its mode") {
  CALL(cuStreamBeginCaptureToGraph, 12030)
      .hook([](auto real, CUstream stream, CUgraph graph, const CUgraphNode* after,
               const CUgraphEdgeData* edges, std::size_t count, CUstreamCaptureMode mode) {
        const bool strict =
            mode == CU_STREAM_CAPTURE_MODE_GLOBAL || mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        const CUresult result =
            real(stream, graph, after, edges, count, strict ? CU_STREAM_CAPTURE_MODE_RELAXED : mode);
        fire(strict && ok(result));
        return result;
      });
}

FAULT(blind_query_remembers_completion, "launch.*",
      "An event once queried as complete still is after cuEventRecordWithFlags records it again") {
  static std::mutex mutex;
  static std::set<CUevent> complete, stale;
  const auto forget = [](auto real, CUevent event, auto... rest) {
    {
      const std::lock_guard lock(mutex);
      complete.erase(event);
      stale.erase(event);
    }
    return real(event, rest...);
  };
  CALL(cuEventRecord, 2000).hook(forget);
  CALL(cuEventDestroy, 4000).hook(forget);
  CALL(cuEventRecordWithFlags, 11010).hook([](auto real, CUevent event, auto... rest) {
    const CUresult result = real(event, rest...);
    const std::lock_guard lock(mutex);
    if (ok(result) && complete.contains(event)) stale.insert(event);
    return result;
  });
  CALL(cuEventQuery, 2000).hook([](auto real, CUevent event) {
    const CUresult result = real(event);
    const std::lock_guard lock(mutex);
    if (ok(result)) complete.insert(event);
    return fire(result == CUDA_ERROR_NOT_READY && stale.contains(event)) ? CUDA_SUCCESS : result;
  });
}

FAULT(blind_graph_releases_one_reference, "launch.*",
      "A graph gives up one reference to a user object when asked for several") {
  CALL(cuGraphReleaseUserObject, 11030)
      .hook([](auto real, CUgraph graph, CUuserObject object, unsigned count) {
        return real(graph, object, fire(count > 1 && count <= 0x7fffffff) ? 1 : count);
      });
}

FAULT(blind_param_size_in_whole_words, "launch.*",
      "The size of a struct parameter is rounded down to whole 32-bit words") {
  const auto query = [](auto real, auto function, std::size_t index, std::size_t* offset, std::size_t* size) {
    const CUresult result = real(function, index, offset, size);
    if (ok(result) && size && fire(*size > 4 && *size % 4 != 0)) *size -= *size % 4;
    return result;
  };
  CALL(cuFuncGetParamInfo, 12040).hook(query);
  CALL(cuKernelGetParamInfo, 12040).hook(query);
}

FAULT(blind_graph_loses_auto_free, "launch.*",
      "A graph instantiated with parameters does not free its allocations, so a second launch is refused") {
  CALL(cuGraphInstantiateWithParams, 12000)
      .hook([](auto real, CUgraphExec* made, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* params) {
        constexpr cuuint64_t auto_free = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        if (!params || !(params->flags & auto_free)) return real(made, graph, params);
        params->flags &= ~auto_free;
        const CUresult result = real(made, graph, params);
        params->flags |= auto_free;
        fire(ok(result));
        return result;
      });
}

FAULT(blind_capture_id_is_reused, "launch.*",
      "Each later capture on a stream reports the id of that stream's first capture") {
  static Memo<CUstream, cuuint64_t> first_ids;
  const auto body = [](auto real, CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                       auto... rest) {
    const CUresult result = real(stream, status, id, rest...);
    if (!ok(result) || !status || !id || *status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return result;
    if (!stream || stream == CU_STREAM_PER_THREAD) return result;
    const cuuint64_t first = first_ids.keep(stream, *id);
    if (fire(first != *id)) *id = first;
    return result;
  };
  CALL(cuStreamGetCaptureInfo, 11030).hook(body);
  CALL(cuStreamGetCaptureInfo, 12030).hook(body);
}

FAULT(blind_dependents_lose_their_port, "launch.*",
      "The list of a node's dependents says that every edge leaves from the default port") {
  CALL(cuGraphNodeGetDependentNodes, 12030)
      .hook([](auto real, CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges, std::size_t* count) {
        const std::size_t room = nodes && edges && count ? *count : 0;
        const CUresult result = real(node, nodes, edges, count);
        if (!ok(result) || room == 0) return result;
        for (std::size_t i = 0; i < std::min(room, *count); ++i)
          if (fire(edges[i].from_port != 0)) edges[i].from_port = 0;
        return result;
      });
}

FAULT(blind_priority_is_not_clamped, "launch.*",
      "A stream that asks for more than the greatest priority gets the least instead of the greatest") {
  CALL(cuStreamCreateWithPriority, 5050).hook([](auto real, CUstream* made, unsigned flags, int priority) {
    int least = 0;
    int greatest = 0;
    const bool known = ok(CALL(cuCtxGetStreamPriorityRange, 5050)(&least, &greatest));
    return real(made, flags, fire(known && least != greatest && priority < greatest) ? least : priority);
  });
}

FAULT(blind_kernel_hides_launch_bounds, "launch.*",
      "A library kernel with few registers reports 1,024 threads a block, whatever its launch bounds") {
  CALL(cuKernelGetAttribute, 12000)
      .hook([](auto real, int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
        const CUresult result = real(value, attribute, kernel, device);
        if (!ok(result) || attribute != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return result;
        int registers = 0;
        const bool known = ok(real(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, device));
        if (fire(known && registers <= 64 && *value < 1024)) *value = 1024;
        return result;
      });
}

FAULT(blind_generic_fill_node_has_one_row, "launch.*",
      "A fill node of several rows that is added with cuGraphAddNode fills only its first row") {
  CALL(cuGraphAddNode, 12030)
      .hook([](auto real, CUgraphNode* made, CUgraph graph, const CUgraphNode* before,
               const CUgraphEdgeData* edges, std::size_t count, CUgraphNodeParams* params) {
        if (!params || params->type != CU_GRAPH_NODE_TYPE_MEMSET || params->memset.height < 2)
          return real(made, graph, before, edges, count, params);
        CUgraphNodeParams changed = *params;
        changed.memset.height = 1;
        const CUresult result = real(made, graph, before, edges, count, &changed);
        fire(ok(result));
        return result;
      });
}

FAULT(blind_full_cooperative_grid_refused, "launch.*",
      "A cooperative launch is refused as too large when its grid fills the device exactly") {
  CALL(cuLaunchCooperativeKernel, 9000)
      .hook([](auto real, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
               unsigned y, unsigned z, unsigned shared, auto... rest) {
        CUdevice device = 0;
        int processors = 0;
        int each = 0;
        const bool known = ok(CALL(cuCtxGetDevice, 2000)(&device)) &&
                           ok(CALL(cuDeviceGetAttribute, 2000)(
                               &processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device)) &&
                           ok(CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050)(
                               &each, function, static_cast<int>(x * y * z), shared));
        const std::uint64_t blocks = std::uint64_t{grid_x} * grid_y * grid_z;
        if (fire(known && each > 0 && blocks == static_cast<std::uint64_t>(each) * processors))
          return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
        return real(function, grid_x, grid_y, grid_z, x, y, z, shared, rest...);
      });
}

FAULT(blind_blocking_event_keeps_no_time, "launch.*",
      "An event made for blocking waits keeps no time, so asking for the time up to it is refused") {
  CALL(cuEventCreate, 2000).hook([](auto real, CUevent* made, unsigned flags) {
    if (fire(flags == CU_EVENT_BLOCKING_SYNC)) flags |= CU_EVENT_DISABLE_TIMING;
    return real(made, flags);
  });
}

}  // namespace cumatrix::faults
