#pragma once

#include <vector>

#include "suite/launch/programs/calls.hpp"

// A script's graphs, in the driver's terms.
namespace cumatrix::suite {

using NodeHandles = std::vector<CUgraphNode>;

NodeHandles handles_of(const Stage& stage, std::size_t graph, const NodeSet& nodes);
/// Adds the graph's next node, in that node's manner.
void add_node(Stage& stage, std::size_t graph);
void update(Stage& stage, const Action& action, CUgraphExec executable);

/// These hold what the driver tells against the script, and throw Failure.
/// The graph's nodes, with their types and parameters, and its edges.
void expect_graph(const Stage& stage, std::size_t graph);
/// Which streams are capturing after `action`, into what, and after which nodes. It takes the graph that
/// the action began, and the node that it captured, into `stage`.
void expect_captures(Stage& stage, const Action& action, cuuint64_t& capture_id);

}  // namespace cumatrix::suite
