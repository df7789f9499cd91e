#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "suite/buffer.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/stack/capabilities.hpp"

// Launches whose blocks work together, or are confined.
namespace cumatrix::suite {
namespace {

CUlaunchAttribute launch_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  return {.id = id, .value = value};
}

/// `wanted` at any place among attributes that change no result.
std::vector<CUlaunchAttribute> among_others(const CUlaunchAttribute& wanted, Random& random) {
  std::vector others{launch_attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY, {.priority = -1}),
                     launch_attribute(CU_LAUNCH_ATTRIBUTE_IGNORE, {})};
  others.resize(random.below(3));
  others.insert(others.begin() + random.below(others.size() + 1), wanted);
  return others;
}

void check_grid_barrier(Context& context, Case& current, Launcher launcher, unsigned threads, unsigned blocks,
                        bool fits) {
  constexpr unsigned k_phases = 3;
  current.description = fmt::format("{} blocks of {} threads by {}", blocks, threads, name_of(launcher));
  current.size = blocks;
  WideWords values(blocks);
  for (std::uint64_t& value : values) value = current.random.next();
  const Buffer sums(context, bytes_of(values));
  const Buffer published(context, sums.size() * k_phases);
  const Buffer counters(context, bytes_of(Words{0, 0}));
  const std::array addresses{sums.address(), published.address(), counters.address()};
  const Launch launch{
      .kernel = context.kernel("launch", "sum_across_grid"),
      .shape = {.grid = {blocks}, .block = {threads}},
      .arguments =
          pointers_to(addresses[0], addresses[1], addresses[2], blocks, k_phases, k_device_wait_limit),
      .attributes = among_others(launch_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}),
                                 current.random)};
  const CUresult result = try_launch(context, launcher, launch);
  context.wait();
  expect_result(fits ? CUDA_SUCCESS : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, result, "the launch");
  if (!fits) return;
  counters.expect(bytes_of(Words{blocks * k_phases, 0}),
                  "the arrivals at the barrier, then whether a block gave up");
  sums.expect(bytes_of(WideWords(blocks, model_grid_sum(values, k_phases))), "the sums, 8 bytes a block");
}

/// Every side of the grid and of the block counts towards the limit, and so does dynamic shared memory.
void check_cooperative_limit(Context& context, Case& current, Launcher launcher) {
  Random& random = current.random;
  Launch launch = idle_launch(context);
  Shape& shape = launch.shape;
  shape.block = {32 * (1 + random.below(4)), 1 + random.below(2), 1 + random.below(4)};
  shape.shared = random.below(2) * random.below(48 * k_kib);
  int resident = 0;
  driver().occupancy_max_active_blocks(&resident, launch.kernel,
                                       static_cast<int>(shape.block.x * shape.block.y * shape.block.z),
                                       shape.shared);
  const auto most = static_cast<unsigned>(resident * context.gpu().multiprocessors);
  const bool fits = current.index % 2 == 0;
  shape.grid = {1, 1 + random.below(2), 1 + random.below(2)};
  shape.grid.x = most / shape.grid.y / shape.grid.z + (fits ? 0 : 1);
  current.description =
      fmt::format("{} with {} bytes by {}", describe(shape), shape.shared, name_of(launcher));
  launch.attributes = {launch_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1})};
  expect_result(fits ? CUDA_SUCCESS : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                try_launch(context, launcher, launch), "the launch");
  context.wait();
}

Launch cluster_launch(Context& context, Dim3 grid, Dim3 cluster) {
  const CUlaunchAttributeValue sides{.clusterDim = {cluster.x, cluster.y, cluster.z}};
  return {.kernel = context.kernel("launch_hopper", "exchange_in_cluster"),
          .shape = {.grid = grid},
          .attributes = {launch_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, sides)}};
}

/// Each way to ask for clusters.
void launch_in_clusters(Context& context, Resources& resources, Case& current, Launch launch, Dim3 cluster) {
  const Driver& cu = driver();
  const std::size_t way = current.index % 5;
  current.description += std::array{"", ", captured", ", as a node's attribute",
                                    ", as the function's attributes", ", captured and then set"}
                             .at(way);
  if (way == 0) return launch_by(context, Launcher::extended, launch);
  if (way == 3) {
    for (const auto& [which, side] : {std::pair(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, cluster.x),
                                      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, cluster.y},
                                      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, cluster.z}}) {
      resources.defer(cu.func_set_attribute, launch.kernel, which, 0);
      cu.func_set_attribute(launch.kernel, which, static_cast<int>(side));
      int told = 0;
      cu.func_get_attribute(&told, which, launch.kernel);
      context.expect_equal(side, told, "a side of the function's clusters");
    }
    launch.attributes.clear();
    return launch_by(context, current.random.pick({Launcher::plain, Launcher::extended}), launch);
  }
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  if (way == 2) {
    const CUlaunchAttributeValue sides{.clusterDim = {cluster.x, cluster.y, cluster.z}};
    node = add_kernel_node(graph = resources.graph(), {}, launch);
    cu.graph_kernel_node_set_attribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &sides);
  } else {
    graph = resources.capture(context.stream(), [&] {
      launch_by(context, Launcher::extended, launch);
      node = capture_end(context.stream()).at(0);
    });
  }
  const CUgraphExec executable = resources.instantiate(graph);
  const CUDA_KERNEL_NODE_PARAMS parameters = launch.node();
  if (way == 4) cu.graph_exec_kernel_node_set_params(executable, node, &parameters);
  cu.graph_launch(executable, context.stream());
}

void check_cluster(Context& context, Dim3 cluster, Dim3 clusters, unsigned extra_blocks,
                   CUresult expected_result) {
  context.for_cases(1, [&](Case& current) {
    const Dim3 grid{cluster.x * clusters.x + extra_blocks, cluster.y * clusters.y, cluster.z * clusters.z};
    const unsigned blocks = grid.x * grid.y * grid.z;
    current.description = fmt::format("clusters of {}x{}x{} in a grid of {}x{}x{}", cluster.x, cluster.y,
                                      cluster.z, grid.x, grid.y, grid.z);
    Words values(blocks);
    for (std::uint32_t& value : values) value = static_cast<std::uint32_t>(current.random.next());
    const Buffer in(context, bytes_of(values));
    const Buffer out(context, 5 * in.size());
    const std::array addresses{out.address(), in.address()};
    Launch launch = cluster_launch(context, grid, cluster);
    launch.arguments = pointers_to(addresses[0], addresses[1], blocks);
    launch.attributes = among_others(launch.attributes.front(), current.random);
    Resources resources(context);
    if (expected_result != CUDA_SUCCESS)
      return expect_result(expected_result, try_launch(context, Launcher::extended, launch), "the launch");
    launch_in_clusters(context, resources, current, launch, cluster);
    out.expect(bytes_of(model_clusters(grid, cluster, values)),
               "rank, size, value read, value received and sum, 20 bytes a block");
  });
}

/// A launch may record an event before its kernel is over, but not before the earlier ones are.
void check_event_of_launch(Context& context, Case& current, bool programmatic) {
  current.description =
      fmt::format("a wait for a launch's {} event", programmatic ? "programmatic" : "completion");
  const CUfunction advance = context.kernel("launch", "advance");
  const Buffer word(context, bytes_of(WideWords{1}));
  Resources resources(context);
  Gate gate(context, resources);
  const CUstream other = resources.stream();
  const CUevent event = resources.event();
  Launch idle = idle_launch(context);
  idle.attributes = {programmatic ? launch_attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT,
                                                     {.programmaticEvent = {event, 0, 1}})
                                  : launch_attribute(CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT,
                                                     {.launchCompletionEvent = {event, 0}})};
  gate.delay(context.stream(), std::chrono::microseconds(400));
  context.launch(advance, {}, word.address(), std::uint64_t{2});
  launch_by(context, Launcher::extended, idle);
  driver().stream_wait_event(other, event, 0);
  context.launch(advance, {.stream = other}, word.address(), std::uint64_t{3});
  context.wait(other);
  word.expect(bytes_of(WideWords{model_advance(model_advance(1, 2), 3)}),
              "the chain of the updates before and after");
}

std::set<std::uint32_t> multiprocessors_used(Context& context, CUdevResource share, bool by_own_stream) {
  const Driver& cu = driver();
  const auto blocks = static_cast<unsigned>(context.gpu().multiprocessors);
  const Buffer ids(context, blocks * sizeof(std::uint32_t));
  const CUfunction record = context.kernel("launch", "record_multiprocessor");
  {
    Resources resources(context);
    CUdevResourceDesc description = nullptr;
    cu.dev_resource_generate_desc(&description, &share, 1);
    CUgreenCtx green = nullptr;
    cu.green_ctx_create(&green, description, k_device, CU_GREEN_CTX_DEFAULT_STREAM);
    resources.defer(cu.green_ctx_destroy, green);
    CUdevResource granted{};
    cu.green_ctx_get_dev_resource(green, &granted, CU_DEV_RESOURCE_TYPE_SM);
    context.expect_equal(share.sm.smCount, granted.sm.smCount,
                         "the green context's number of multiprocessors");

    CUcontext as_context = nullptr;
    cu.ctx_from_green_ctx(&as_context, green);
    CUstream stream = nullptr;
    if (by_own_stream) {
      cu.green_ctx_stream_create(&stream, green, CU_STREAM_NON_BLOCKING, -1);
      resources.defer(cu.stream_destroy, stream);
      int priority = 0;
      cu.stream_get_priority(stream, &priority);
      context.expect_equal(-1, priority, "the priority of the green context's stream");
      unsigned flags = 0;
      cu.stream_get_flags(stream, &flags);
      context.expect_equal(CU_STREAM_NON_BLOCKING, flags, "the flags of the green context's stream");
    }
    cu.ctx_set_current(as_context);
    resources.defer(cu.ctx_set_current, context.gpu().handle);
    if (!stream) stream = resources.stream();
    CUgreenCtx owner = nullptr;
    cu.stream_get_green_ctx(stream, &owner);
    expect(owner == green, "a green context's stream tells of another");
    context.launch(record, {.grid = {blocks}, .stream = stream}, ids.address(), blocks);
    context.wait(stream);
  }
  Words found(blocks);
  std::memcpy(found.data(), ids.read().data(), ids.size());
  expect(std::count(found.begin(), found.end(), 0x01010101U * k_poison) == 0, "a block did not run");
  return {found.begin(), found.end()};
}

}  // namespace

void check_cooperative(Context& context) {
  require_capabilities(context);
  for (const Launcher launcher : {Launcher::cooperative, Launcher::extended}) {
    const unsigned threads = launcher == Launcher::cooperative ? 1024 : 256;
    int resident = 0;
    driver().occupancy_max_active_blocks(&resident, context.kernel("launch", "sum_across_grid"),
                                         static_cast<int>(threads), 0);
    const auto most = static_cast<unsigned>(resident * context.gpu().multiprocessors);
    expect(most > 0, "the driver says that no block fits a multiprocessor");
    for (const unsigned blocks : {1U, 2U, 1 + context.random().below(most), most, most + 1}) {
      context.for_cases(1, [&](Case& current) {
        check_grid_barrier(context, current, launcher, threads, blocks, blocks <= most);
      });
    }
    context.for_cases(12, [&](Case& current) { check_cooperative_limit(context, current, launcher); });
  }
}

void check_clusters(Context& context) {
  require_capabilities(context);
  const CUfunction kernel = context.kernel("launch_hopper", "exchange_in_cluster");
  driver().func_set_attribute(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 0);
  const unsigned portable = portable_cluster_size(context, kernel);
  for (unsigned size = 1; size <= portable; ++size)
    check_cluster(context, {size}, {1 + context.random().below(40)}, 0, CUDA_SUCCESS);
  for (const Dim3 cluster : {Dim3{1, 2}, Dim3{1, 1, 2}, Dim3{3, 2}, Dim3{2, 4}, Dim3{2, 2, 2}}) {
    for (int way = 0; way < 5 && cluster.x * cluster.y * cluster.z <= portable; ++way)
      check_cluster(context, cluster, {3, 2, 2}, 0, CUDA_SUCCESS);
  }
  check_cluster(context, {std::min(portable, 4U)}, {2}, 1, CUDA_ERROR_INVALID_CLUSTER_SIZE);
  check_cluster(context, {4, 2, 2}, {1}, 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);
  check_cluster(context, {16}, {1}, 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);

  const CUlaunchConfig config = Launch{.shape = {.grid = {16}}}.config();
  int largest = 0;
  driver().occupancy_max_potential_cluster_size(&largest, kernel, &config);
  context.expect_equal(portable, largest, "the largest cluster of a kernel that has not opted in");

  // Sizes above 8 depend on the chip, and on how it is partitioned.
  driver().func_set_attribute(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  driver().occupancy_max_potential_cluster_size(&largest, kernel, &config);
  context.note("largest cluster", std::to_string(largest));
  expect(
      largest >= static_cast<int>(portable),
      fmt::format("the largest cluster is said to have {} blocks, and one of {} has run", largest, portable));
  check_cluster(context, {static_cast<unsigned>(largest)}, {2}, 0, CUDA_SUCCESS);
  if (largest >= 16) return;
  Launch sixteen = cluster_launch(context, {16}, {16});
  const CUlaunchConfig larger = sixteen.config();
  int fitting = 0;
  driver().occupancy_max_active_clusters.attempt(&fitting, kernel, &larger);
  expect(fitting == 0, fmt::format("clusters of 16 fit, but the largest is said to have {} blocks", largest));
}

void check_dependent(Context& context) {
  context.for_cases(3, [&](Case& current) {
    constexpr std::array k_triggers{"at its start", "after its own wait", "by ending"};
    const auto trigger = static_cast<std::uint32_t>(current.index);
    current.description =
        fmt::format("a chain in which each kernel lets the next start {}", k_triggers.at(trigger));
    std::uint64_t state = current.random.next();
    const Buffer word(context, bytes_of(WideWords{state}));
    const CUdeviceptr address = word.address();
    for (int link = 0; link < 8; ++link) {
      const std::uint64_t term = current.random.next();
      state = model_advance(state, term);
      launch_by(context, Launcher::extended,
                {.kernel = context.kernel("launch_hopper", "advance_dependent"),
                 .arguments = pointers_to(address, term, trigger),
                 .attributes = {launch_attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                 {.programmaticStreamSerializationAllowed = 1})}});
    }
    word.expect(bytes_of(WideWords{state}), "the chain of their updates");
  });
  context.for_cases(1, [&](Case& current) { check_event_of_launch(context, current, true); });
  if (driver().cuda_version() >= 12030)
    context.for_cases(1, [&](Case& current) { check_event_of_launch(context, current, false); });
}

void check_green_contexts(Context& context) {
  context.for_cases(1, [&](Case& current) {
    constexpr unsigned k_wanted = 8;
    current.description = fmt::format("two groups of {} multiprocessors", k_wanted);
    CUdevResource all{};
    driver().device_get_dev_resource(k_device, &all, CU_DEV_RESOURCE_TYPE_SM);
    context.expect_equal(context.gpu().multiprocessors, all.sm.smCount,
                         "the device's number of multiprocessors");
    std::array<CUdevResource, 2> shares{};
    CUdevResource rest{};
    unsigned groups = shares.size();
    driver().dev_sm_resource_split_by_count(shares.data(), &groups, &all, &rest, 0, k_wanted);
    context.expect_equal(shares.size(), groups, "the number of groups");
    context.expect_equal(all.sm.smCount, shares[0].sm.smCount + shares[1].sm.smCount + rest.sm.smCount,
                         "the number of multiprocessors in the groups and the rest");
    for (const unsigned least : {k_wanted + 1, 3 * k_wanted}) {
      CUdevResource larger{};
      groups = 1;
      if (2 * least > all.sm.smCount) continue;
      driver().dev_sm_resource_split_by_count(&larger, &groups, &all, nullptr, 0, least);
      expect(larger.sm.smCount >= least && larger.sm.smCount < least + k_wanted,
             fmt::format("a group of at least {} multiprocessors has {}", least, larger.sm.smCount));
    }

    std::set<std::uint32_t> taken;
    for (const CUdevResource& share : shares) {
      const std::set<std::uint32_t> used =
          multiprocessors_used(context, share, !taken.empty() && driver().green_ctx_stream_create);
      expect(share.sm.smCount >= k_wanted && used.size() <= share.sm.smCount,
             fmt::format("a group of {} multiprocessors ran on {}", share.sm.smCount, used.size()));
      for (const std::uint32_t id : used)
        expect(taken.insert(id).second, fmt::format("both groups ran on multiprocessor {}", id));
    }
  });
}

}  // namespace cumatrix::suite
