#include "suite/launch/programs/nodes.hpp"

#include <bit>

namespace cumatrix::suite {
namespace {

void build_into(Stage& stage, std::size_t graph, CUgraph handle) {
  stage.graphs[graph] = handle;
  while (stage.nodes[graph].size() < stage.script.graphs[graph].size()) add_node(stage, graph);
}

CUgraph child_of(Stage& stage, const Operation& operation) {
  const std::size_t body = operation.bodies.front();
  if (!stage.graphs[body]) build_into(stage, body, stage.resources.graph());
  return stage.graphs[body];
}

/// For the calls that take any type of node.
CUgraphNodeParams in_general(Stage& stage, const Operation& operation, const Parameters& p) {
  CUgraphNodeParams node{};
  const auto set = [&](CUgraphNodeType type, auto& field,
                       const std::remove_reference_t<decltype(field)>& value) {
    node.type = type;
    field = value;
    return node;
  };
  const CUcontext context = current_context();
  const auto& [to, pitch, value, element, width, height] = p.fill;
  switch (operation.verb) {
    case Verb::kernel:
      return set(CU_GRAPH_NODE_TYPE_KERNEL, node.kernel, std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v3>(p.kernel));
    case Verb::host: return set(CU_GRAPH_NODE_TYPE_HOST, node.host, {p.host.fn, p.host.userData});
    case Verb::copy:
      return set(CU_GRAPH_NODE_TYPE_MEMCPY, node.memcpy, {.copyCtx = context, .copyParams = p.copy});
    case Verb::fill:
      return set(CU_GRAPH_NODE_TYPE_MEMSET, node.memset, {to, pitch, value, element, width, height, context});
    case Verb::write:
    case Verb::await:
      return set(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, node.memOp,
                 {context, p.batch.count, p.batch.paramArray, 0});
    case Verb::record: return set(CU_GRAPH_NODE_TYPE_EVENT_RECORD, node.eventRecord, {p.event});
    case Verb::wait: return set(CU_GRAPH_NODE_TYPE_WAIT_EVENT, node.eventWait, {p.event});
    case Verb::allocate:
      return set(CU_GRAPH_NODE_TYPE_MEM_ALLOC, node.alloc,
                 {.poolProps = p.allocation.poolProps, .bytesize = p.allocation.bytesize});
    case Verb::free: return set(CU_GRAPH_NODE_TYPE_MEM_FREE, node.free, {p.block});
    case Verb::child: return set(CU_GRAPH_NODE_TYPE_GRAPH, node.graph, {.graph = child_of(stage, operation)});
    case Verb::condition:
      return set(CU_GRAPH_NODE_TYPE_CONDITIONAL, node.conditional,
                 {.type = operation.is_switch ? CU_GRAPH_COND_TYPE_SWITCH : CU_GRAPH_COND_TYPE_IF,
                  .size = static_cast<unsigned>(operation.bodies.size()),
                  .ctx = context});
    default: node.type = CU_GRAPH_NODE_TYPE_EMPTY; return node;
  }
}

CUgraphNode add_in_general(Stage& stage, CUgraph graph, const NodeHandles& after,
                           const Operation& operation) {
  const Parameters parameters(stage, operation);
  CUgraphNodeParams general = in_general(stage, operation, parameters);
  if (operation.verb == Verb::condition) {
    driver().graph_conditional_handle_create(&general.conditional.handle, graph, current_context(),
                                             operation.condition, CU_GRAPH_COND_ASSIGN_DEFAULT);
  }
  CUgraphNode node = nullptr;
  driver().graph_add_node(&node, graph, after.data(), nullptr, after.size(), &general);
  if (operation.verb == Verb::allocate) stage.blocks[operation.work] = general.alloc.dptr;
  for (std::size_t i = 0; operation.verb == Verb::condition && i < operation.bodies.size(); ++i)
    build_into(stage, operation.bodies[i], general.conditional.phGraph_out[i]);
  return node;
}

CUgraphNode add_by_type(Stage& stage, CUgraph graph, const NodeHandles& after, const Operation& operation) {
  const Driver& cu = driver();
  Parameters p(stage, operation);
  CUgraphNode node = nullptr;
  const auto add = [&](const auto& entry, auto... rest) {
    entry(&node, graph, after.data(), after.size(), rest...);
    return node;
  };
  switch (operation.verb) {
    case Verb::kernel: return add(cu.graph_add_kernel_node, &p.kernel);
    case Verb::host: return add(cu.graph_add_host_node, &p.host);
    case Verb::copy: return add(cu.graph_add_memcpy_node, &p.copy, current_context());
    case Verb::fill: return add(cu.graph_add_memset_node, &p.fill, current_context());
    case Verb::write:
    case Verb::await: return add(cu.graph_add_batch_mem_op_node, &p.batch);
    case Verb::record: return add(cu.graph_add_event_record_node, p.event);
    case Verb::wait: return add(cu.graph_add_event_wait_node, p.event);
    case Verb::free: return add(cu.graph_add_mem_free_node, p.block);
    case Verb::child: return add(cu.graph_add_child_graph_node, child_of(stage, operation));
    case Verb::allocate:
      add(cu.graph_add_mem_alloc_node, &p.allocation);
      stage.blocks[operation.work] = p.allocation.dptr;
      return node;
    default: return add(cu.graph_add_empty_node);
  }
}

/// In the executable graph or, with none, in the graph.
void set_parameters(Stage& stage, CUgraphExec executable, CUgraphNode node, const Operation& operation,
                    bool newer) {
  const Driver& cu = driver();
  const Parameters p(stage, operation);
  const auto set = [&](const auto& in_graph, const auto& in_executable, auto argument, auto... context) {
    executable ? in_executable(executable, node, argument, context...) : in_graph(node, argument);
  };
  if (newer) {
    CUgraphNodeParams general = in_general(stage, operation, p);
    return set(cu.graph_node_set_params, cu.graph_exec_node_set_params, &general);
  }
  switch (operation.verb) {
    case Verb::kernel:
      return set(cu.graph_kernel_node_set_params, cu.graph_exec_kernel_node_set_params, &p.kernel);
    case Verb::host: return set(cu.graph_host_node_set_params, cu.graph_exec_host_node_set_params, &p.host);
    case Verb::copy:
      return set(cu.graph_memcpy_node_set_params, cu.graph_exec_memcpy_node_set_params, &p.copy,
                 current_context());
    case Verb::fill:
      return set(cu.graph_memset_node_set_params, cu.graph_exec_memset_node_set_params, &p.fill,
                 current_context());
    case Verb::record:
      return set(cu.graph_event_record_node_set_event, cu.graph_exec_event_record_node_set_event, p.event);
    case Verb::wait:
      return set(cu.graph_event_wait_node_set_event, cu.graph_exec_event_wait_node_set_event, p.event);
    default: return cu.graph_exec_child_graph_node_set_params(executable, node, child_of(stage, operation));
  }
}

}  // namespace

NodeHandles handles_of(const Stage& stage, std::size_t graph, const NodeSet& nodes) {
  NodeHandles handles;
  for (const std::size_t node : members(nodes)) handles.push_back(stage.nodes[graph].at(node));
  // Always in the same order, as an update pairs edges by theirs.
  Random(nodes.to_ullong()).shuffle(handles);
  return handles;
}

void add_node(Stage& stage, std::size_t graph) {
  const Driver& cu = driver();
  const CUgraph handle = stage.graphs[graph];
  const Node& node = stage.script.graphs[graph][stage.nodes[graph].size()];
  const NodeHandles all = stage.nodes[graph];
  const NodeHandles after = handles_of(stage, graph, node.after);
  const auto add = node.newer ? add_in_general : add_by_type;
  CUgraphNode added = nullptr;
  const auto change_edges = [&](const auto& older, const auto& newer, const NodeHandles& from) {
    const NodeHandles to(from.size(), added);
    if (from.empty()) return;
    node.newer ? newer(handle, from.data(), to.data(), nullptr, from.size())
               : older(handle, from.data(), to.data(), from.size());
  };

  if (node.manner == Manner::edges_later) {
    added = add(stage, handle, {}, node.operation);
    change_edges(cu.graph_add_dependencies, cu.graph_add_dependencies_v2, after);
  } else if (node.manner == Manner::edges_removed) {
    added = add(stage, handle, all, node.operation);
    const NodeSet earlier((std::uint64_t{1} << all.size()) - 1);
    change_edges(cu.graph_remove_dependencies, cu.graph_remove_dependencies_v2,
                 handles_of(stage, graph, earlier & ~node.after));
  } else if (node.manner == Manner::neighbour_destroyed) {
    NodeHandles with_decoy = after;
    with_decoy.push_back(add(stage, handle, all, node.decoy));
    added = add(stage, handle, with_decoy, node.operation);
    cu.graph_destroy_node(with_decoy.back());
  } else if (node.manner == Manner::parameters_set) {
    added = add(stage, handle, after, node.decoy);
    set_parameters(stage, nullptr, added, node.operation, node.newer);
  } else {
    added = add(stage, handle, after, node.operation);
  }
  stage.nodes[graph].push_back(added);
}

void update(Stage& stage, const Action& action, CUgraphExec executable) {
  const Driver& cu = driver();
  const CUgraphNode node = stage.nodes[action.graph][*action.node];
  if (action.change == Change::in_executable) {
    set_parameters(stage, executable, node, action.replacement, action.newer);
  } else if (action.change == Change::whole_graph) {
    set_parameters(stage, nullptr, node, action.replacement, action.newer);
    CUgraphExecUpdateResultInfo outcome{.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    cu.graph_exec_update(executable, stage.graphs[action.graph], &outcome);
    stage.bench.context().expect_equal(CU_GRAPH_EXEC_UPDATE_SUCCESS, outcome.result, "the update's outcome");
  } else {
    const unsigned wanted = action.change == Change::enable ? 1 : 0;
    unsigned enabled = 2;
    cu.graph_node_set_enabled(executable, node, wanted);
    cu.graph_node_get_enabled(executable, node, &enabled);
    stage.bench.context().expect_equal(wanted, enabled, "whether the node is enabled");
  }
}

}  // namespace cumatrix::suite
