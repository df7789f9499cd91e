#pragma once

#include <string>

#include "suite/context.hpp"

namespace cumatrix::suite {

void check_shapes(Context& context);
void check_arguments(Context& context);
void check_large_arguments(Context& context);
void check_shared_memory(Context& context);
void check_warps(Context& context);
void check_streams(Context& context);
void check_value_waits(Context& context);
void check_default_streams(Context& context);
void check_cooperative(Context& context);
void check_clusters(Context& context);
void check_graphs(Context& context);
void check_graph_memory(Context& context);
void check_graph_conditions(Context& context);
void check_dependent(Context& context);
void check_green_contexts(Context& context);
void check_arithmetic(Context& context);
void check_faults(Context& context);
std::string provoke_fault(Context& context, const std::string& argument);
void check_latency(Context& context);
void check_settings(Context& context);
void check_functions(Context& context);

/// Parts of those.
void check_many_threads(Context& context);
void check_graph_memory_counters(Context& context);
void check_loops(Context& context);
void check_graph_settings(Context& context);
void check_graph_lives(Context& context);
void check_value_batches(Context& context);
void check_attributes(Context& context);
void check_refusals(Context& context);
void check_captures(Context& context);
void check_edges(Context& context);
void check_lifetimes(Context& context);
void check_value_comparisons(Context& context);

}  // namespace cumatrix::suite
