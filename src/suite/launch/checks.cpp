#include "suite/launch/checks.hpp"

namespace cumatrix::suite {

std::vector<Check> launch_checks() {
  return {
      {"launch.shapes", check_shapes},
      {"launch.arguments", check_arguments},
      {"launch.large-arguments", check_large_arguments},
      {"launch.shared-memory", check_shared_memory},
      {"launch.warps", check_warps},
      {"launch.streams", check_streams},
      {"launch.value-waits", check_value_waits},
      {"launch.default-streams", check_default_streams},
      {"launch.settings", check_settings},
      {"launch.functions", check_functions},
      {"launch.cooperative", check_cooperative},
      {"launch.clusters", check_clusters},
      {"launch.graphs", check_graphs},
      {"launch.graph-memory", check_graph_memory},
      {"launch.graph-conditions", check_graph_conditions},
      {"launch.dependent", check_dependent},
      {"launch.green-contexts", check_green_contexts},
      {"launch.arithmetic", check_arithmetic},
      {"launch.faults", check_faults, provoke_fault},
      {.id = "launch.latency", .run = check_latency, .schedule = Schedule::alone},
  };
}

}  // namespace cumatrix::suite
