#include "suite/launch/checks.hpp"

#include <chrono>

#include "suite/launch/programs/performance.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::chrono::seconds k_time_to_shrink{2};

/// Whatever else the device says that it has. The checks of memory hold it to what it must have.
Features features_here() {
  const auto has = [](CUdevice_attribute what) { return driver().attribute(what, k_device) != 0; };
  Features features{.driver = driver().cuda_version(),
                    .pools = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
                    .nor = has(CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR)};
  if (!has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED)) std::erase(features.places, MemoryKind::registered);
  if (features.pools) features.places.push_back(MemoryKind::pool);
  if (has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED))
    features.places.push_back(MemoryKind::mapped);
  return features;
}

void run_programs(ProgramBench& bench, const Features& features, std::uint64_t count) {
  bench.context().for_cases(count, [&](Case& current) {
    const Program program = random_program(current.random, features);
    const std::uint64_t seed = current.random.next();
    std::string failure;
    const auto fails = [&](const Program& candidate) {
      const Script script = script_of(candidate, features);
      try {
        perform(bench, script, seed);
        return false;
      } catch (const std::runtime_error& error) {
        current.description = "a program, shrunk to these calls:" + describe(script);
        current.size = script.actions.size();
        failure = error.what();
        return true;
      }
    };
    if (!fails(program)) return;
    const auto deadline = std::chrono::steady_clock::now() + k_time_to_shrink;
    shrink(program, [&](const Program& candidate) {
      // Once the context is lost, every program fails.
      return std::chrono::steady_clock::now() < deadline &&
             driver().ctx_synchronize.attempt() == CUDA_SUCCESS && fails(candidate);
    });
    throw Failure(failure);
  });
}

}  // namespace

void check_streams(Context& context) {
  require_capabilities(context);
  const Features features = features_here();
  ProgramBench bench(context, features);
  run_programs(bench, features, 450);
  check_many_threads(context);
}

void check_value_waits(Context& context) {
  require_capabilities(context);
  Features features = features_here();
  features.values = true;
  ProgramBench bench(context, features);
  run_programs(bench, features, 60);
  features.graphs = true;
  run_programs(bench, features, 25);
  check_value_batches(context);
  check_value_comparisons(context);
}

void check_graphs(Context& context) {
  Features features = features_here();
  features.graphs = true;
  ProgramBench bench(context, features);
  run_programs(bench, features, 220);
  features.joins = true;
  run_programs(bench, features, 100);
  check_graph_lives(context);
}

void check_graph_memory(Context& context) {
  Features features = features_here();
  features.graphs = features.graph_memory = true;
  ProgramBench bench(context, features);
  run_programs(bench, features, 24);
  check_graph_memory_counters(context);
}

void check_graph_conditions(Context& context) {
  check_loops(context);
  Features features{.driver = driver().cuda_version(),
                    .places = {MemoryKind::device, MemoryKind::pinned},
                    .graphs = true,
                    .conditions = true};
  ProgramBench bench(context, features);
  run_programs(bench, features, 12);
}

}  // namespace cumatrix::suite
