#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "suite/launch/programs/nodes.hpp"

namespace cumatrix::suite {
namespace {

using Fields = std::vector<std::uint64_t>;

template <typename... Values>
Fields fields(Values... values) {
  const auto number = []<typename Value>(Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      return std::uint64_t{reinterpret_cast<std::uintptr_t>(value)};
    } else {
      return static_cast<std::uint64_t>(value);
    }
  };
  return {number(values)...};
}

Fields fields_of(const CUDA_KERNEL_NODE_PARAMS& k) {
  Parameters::KernelArguments a{};
  if (k.kernelParams) {
    std::memcpy(&a.board, k.kernelParams[0], sizeof a.board);
    std::memcpy(&a.slot, k.kernelParams[1], sizeof a.slot);
    std::memcpy(&a.work, k.kernelParams[2], sizeof a.work);
    std::memcpy(&a.term, k.kernelParams[3], sizeof a.term);
  }
  for (void** key = k.extra; key && *key != CU_LAUNCH_PARAM_END; key += 2) {
    if (*key == CU_LAUNCH_PARAM_BUFFER_POINTER) std::memcpy(&a, key[1], sizeof a);
  }
  return fields(k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY, k.blockDimZ,
                k.sharedMemBytes, a.board, a.slot, a.work, a.term);
}

Fields fields_of(const CUDA_HOST_NODE_PARAMS& host) {
  return fields(host.fn, host.userData);
}

/// The bytes that it copies, however they are described.
Fields fields_of(const CUDA_MEMCPY3D& c) {
  const auto start = [](CUmemorytype type, const void* host, CUdeviceptr device) {
    return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<std::uintptr_t>(host) : device;
  };
  const bool rows = c.Height > 1 || c.Depth > 1;
  return fields(start(c.srcMemoryType, c.srcHost, c.srcDevice) +
                    (c.srcZ * c.srcHeight + c.srcY) * c.srcPitch + c.srcXInBytes,
                start(c.dstMemoryType, c.dstHost, c.dstDevice) +
                    (c.dstZ * c.dstHeight + c.dstY) * c.dstPitch + c.dstXInBytes,
                c.WidthInBytes, c.Height, c.Depth, rows ? c.srcPitch : 0, rows ? c.dstPitch : 0,
                c.Depth > 1 ? c.srcHeight : 0, c.Depth > 1 ? c.dstHeight : 0);
}

Fields fields_of(const CUDA_MEMSET_NODE_PARAMS& f) {
  return fields(f.dst, f.height > 1 ? f.pitch : 0, f.value, f.elementSize, f.width, f.height);
}

Fields fields_of(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch) {
  Fields all;
  for (const CUstreamBatchMemOpParams& one : std::span(batch.paramArray, batch.count))
    all.insert(all.end(), {one.operation, one.waitValue.address, one.waitValue.value, one.waitValue.flags});
  return all;
}

Fields fields_of(const CUDA_MEM_ALLOC_NODE_PARAMS& a) {
  return fields(a.dptr, a.bytesize, a.poolProps.allocType, a.poolProps.location.type,
                a.poolProps.location.id);
}

Fields fields_of(CUevent event) {
  return fields(event);
}

Fields fields_of(CUdeviceptr block) {
  return {block};
}

CUgraphNodeType type_of(Verb verb) {
  constexpr std::array k_types{
      CU_GRAPH_NODE_TYPE_KERNEL,       CU_GRAPH_NODE_TYPE_HOST,         CU_GRAPH_NODE_TYPE_MEMCPY,
      CU_GRAPH_NODE_TYPE_MEMSET,       CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
      CU_GRAPH_NODE_TYPE_EVENT_RECORD, CU_GRAPH_NODE_TYPE_WAIT_EVENT,   CU_GRAPH_NODE_TYPE_MEM_ALLOC,
      CU_GRAPH_NODE_TYPE_MEM_FREE,     CU_GRAPH_NODE_TYPE_EMPTY,        CU_GRAPH_NODE_TYPE_GRAPH,
      CU_GRAPH_NODE_TYPE_CONDITIONAL};
  return k_types.at(static_cast<std::size_t>(verb));
}

/// By the two calls that such a list takes: one for its length, and one with room to spare. A call with too
/// little room must keep to it.
template <typename List>
NodeHandles listed(const List& list) {
  std::size_t count = 0;
  list(nullptr, &count);
  auto* const unwritten = reinterpret_cast<CUgraphNode>(&count);
  NodeHandles handles(count + 1, unwritten);
  std::size_t given = count - 1;
  if (count > 1) {
    list(handles.data(), &given);
    expect(given == count - 1 && handles[given] == unwritten, "a list with too little room is overfilled");
  }
  given = handles.size();
  list(handles.data(), &given);
  if (given != count) throw Failure(fmt::format("a list of {} nodes or edges then has {}", count, given));
  expect(count == 0 || !handles.back(), "the spare room of a list is not set to null");
  handles.pop_back();
  return handles;
}

NodeSet set_of(const NodeHandles& all, std::span<const CUgraphNode> some, std::string_view what) {
  NodeSet set;
  for (const CUgraphNode node : some) {
    const std::size_t index = std::find(all.begin(), all.end(), node) - all.begin();
    if (index == all.size()) throw Failure(fmt::format("{} include a node that is not the graph's", what));
    set.set(index);
  }
  return set;
}

void expect_nodes(const NodeSet& expected, const NodeSet& actual, std::string_view what) {
  if (actual != expected)
    throw Failure(fmt::format("{} are {}, expected {}", what, members(actual), members(expected)));
}

void expect_parameters(const Stage& stage, const Node& node, CUgraphNode handle, std::size_t index) {
  const Driver& cu = driver();
  Parameters p(stage, node.operation);
  const auto compare = [&]<typename Given>(const auto& entry, const Given& given) {
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver is to fill it.
    Given told{};
    entry(handle, &told);
    if (fields_of(told) == fields_of(given)) return;
    throw Failure(fmt::format("{} gives node {} the fields {:#x}, expected {:#x}", entry.symbol, index,
                              fmt::join(fields_of(told), " "), fmt::join(fields_of(given), " ")));
  };
  const Verb verb = node.operation.verb;
  p.allocation.dptr = p.block;
  if (verb == Verb::kernel) compare(cu.graph_kernel_node_get_params, p.kernel);
  if (verb == Verb::host) compare(cu.graph_host_node_get_params, p.host);
  if (verb == Verb::record) compare(cu.graph_event_record_node_get_event, p.event);
  if (verb == Verb::wait) compare(cu.graph_event_wait_node_get_event, p.event);
  if (verb == Verb::allocate) compare(cu.graph_mem_alloc_node_get_params, p.allocation);
  if (verb == Verb::free) compare(cu.graph_mem_free_node_get_params, p.block);
  // How a capture describes the rest is the driver's affair.
  if (node.manner == Manner::captured) return;
  if (verb == Verb::copy) compare(cu.graph_memcpy_node_get_params, p.copy);
  if (verb == Verb::fill) compare(cu.graph_memset_node_get_params, p.fill);
  if (verb == Verb::write || verb == Verb::await) compare(cu.graph_batch_mem_op_node_get_params, p.batch);
  if (verb != Verb::child) return;

  CUgraph child = nullptr;
  cu.graph_child_graph_node_get_graph(handle, &child);
  const std::size_t body = node.operation.bodies.front();
  expect(child != stage.graphs[body], "a child node's graph is the one that it was given, and no clone");
  std::multiset<CUgraphNodeType> told;
  std::multiset<CUgraphNodeType> given;
  for (const CUgraphNode inner : listed([&](auto... list) { cu.graph_get_nodes(child, list...); })) {
    CUgraphNodeType type{};
    cu.graph_node_get_type(inner, &type);
    told.insert(type);
  }
  for (const Node& inner : stage.script.graphs[body]) given.insert(type_of(inner.operation.verb));
  expect(told == given, fmt::format("the graph of node {} has other types of node than it was given", index));
}

/// Each node's predecessors, by the graph's list of edges.
std::vector<NodeSet> edges_of(CUgraph graph, const NodeHandles& handles, bool newer) {
  NodeHandles to(handles.size() * handles.size() + 1);
  const NodeHandles from = listed([&](CUgraphNode* list, std::size_t* count) {
    CUgraphNode* const targets = list ? to.data() : nullptr;
    if (list) *count = std::min(*count, to.size());
    newer ? driver().graph_get_edges_v2(graph, list, targets, nullptr, count)
          : driver().graph_get_edges(graph, list, targets, count);
  });
  std::vector<NodeSet> after(handles.size());
  for (std::size_t edge = 0; edge < from.size(); ++edge) {
    const std::size_t target = members(set_of(handles, {&to[edge], 1}, "the edges")).front();
    after[target] |= set_of(handles, {&from[edge], 1}, "the edges");
  }
  return after;
}

}  // namespace

void expect_graph(const Stage& stage, std::size_t index) {
  const Driver& cu = driver();
  const Graph& graph = stage.script.graphs[index];
  const NodeHandles& handles = stage.nodes[index];
  const auto expect_list = [&](const NodeSet& expected, const std::string& what, const auto& list) {
    const NodeHandles told = listed(list);
    expect_nodes(expected, set_of(handles, told, what), what);
    expect(told.size() == expected.count(), what + " include one twice");
  };
  expect_list(NodeSet((std::uint64_t{1} << graph.size()) - 1), "the graph's nodes",
              [&](auto... list) { cu.graph_get_nodes(stage.graphs[index], list...); });

  const std::vector<NodeSet> after = edges_of(stage.graphs[index], handles, !graph.empty() && graph[0].newer);
  NodeSet roots;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const Node& node = graph[i];
    const std::string name = fmt::format("node {}", i);
    // A capture may leave out an edge that others imply.
    const bool captured = node.manner == Manner::captured;
    expect_nodes(captured ? node.ancestors : node.after,
                 captured ? with_ancestors(graph, after[i]) : after[i],
                 "by the graph's edges, the nodes before " + name);
    roots[i] = after[i].none();
    NodeSet followers;
    for (std::size_t other = 0; other < graph.size(); ++other) followers[other] = after[other][i];
    const auto neighbours = [&](const auto& older, const auto& newer) {
      return [&](CUgraphNode* list, std::size_t* count) {
        node.newer ? newer(handles[i], list, nullptr, count) : older(handles[i], list, count);
      };
    };
    expect_list(after[i], "the dependencies of " + name,
                neighbours(cu.graph_node_get_dependencies, cu.graph_node_get_dependencies_v2));
    expect_list(followers, "the dependants of " + name,
                neighbours(cu.graph_node_get_dependent_nodes, cu.graph_node_get_dependent_nodes_v2));

    CUgraphNodeType type{};
    cu.graph_node_get_type(handles[i], &type);
    stage.bench.context().expect_equal(type_of(node.operation.verb), type, "the type of " + name);
    expect_parameters(stage, node, handles[i], i);
  }
  expect_list(roots, "the graph's roots",
              [&](auto... list) { cu.graph_get_root_nodes(stage.graphs[index], list...); });
}

void expect_captures(Stage& stage, const Action& action, cuuint64_t& capture_id) {
  const Driver& cu = driver();
  const bool begins = action.operation.verb == Verb::begin;
  NodeHandles& handles = stage.nodes[action.graph];
  // The action's own stream comes first, as it tells the new graph or node.
  for (unsigned turn = 0; turn < k_streams; ++turn) {
    const unsigned index = (action.stream + turn) % k_streams;
    if (index == k_legacy) continue;
    const auto& expected = action.captures[index];
    const CUstream stream = stage.bench.stream(index);
    CUstreamCaptureStatus status{};
    CUstreamCaptureStatus in_full{};
    cuuint64_t id = 0;
    CUgraph graph = nullptr;
    const CUgraphNode* tails = nullptr;
    std::size_t count = 0;
    cu.stream_is_capturing(stream, &status);
    cu.stream_get_capture_info_v3&& action.seed % 2 == 0
        ? cu.stream_get_capture_info_v3(stream, &in_full, &id, &graph, &tails, nullptr, &count)
        : cu.stream_get_capture_info_v2(stream, &in_full, &id, &graph, &tails, &count);
    const auto wanted = expected ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (status != wanted || in_full != wanted) {
      throw Failure(fmt::format(
          "the {} has the capture status {}, and {} by cuStreamGetCaptureInfo, expected {}",
          name_of_stream(index), fmt::underlying(status), fmt::underlying(in_full), fmt::underlying(wanted)));
    }
    if (!expected) continue;
    if (begins) expect(std::exchange(capture_id, id) != id, "two captures have the same id");
    if (begins && !action.newer) stage.graphs[action.graph] = graph;
    expect(id == capture_id && graph == stage.graphs[action.graph],
           "a stream tells of another capture or graph");
    if (action.node == handles.size()) {
      stage.bench.context().expect_equal(1, static_cast<std::int64_t>(count),
                                         "the number of nodes at the stream's end");
      handles.push_back(*tails);
    }
    const std::string what = fmt::format("the nodes that the {} follows", name_of_stream(index));
    expect_nodes(*expected,
                 with_ancestors(stage.script.graphs[action.graph], set_of(handles, {tails, count}, what)),
                 what);
  }
}

}  // namespace cumatrix::suite
