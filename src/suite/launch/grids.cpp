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
  const Launch launch{.kernel = context.kernel("launch", "sum_across_grid"),
                      .shape = {.grid = {blocks}, .block = {threads}},
                      .arguments = pointers_to(addresses[0], addresses[1], addresses[2], blocks, k_phases,
                                               k_device_wait_limit),
                      .attributes = {launch_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1})}};
  const CUresult result = try_launch(context, launcher, launch);
  context.wait();
  expect_result(fits ? CUDA_SUCCESS : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, result, "the launch");
  if (!fits) return;
  counters.expect(bytes_of(Words{blocks * k_phases, 0}),
                  "the arrivals at the barrier, then whether a block gave up");
  sums.expect(bytes_of(WideWords(blocks, model_grid_sum(values, k_phases))), "the sums, 8 bytes a block");
}

Launch cluster_launch(Context& context, Dim3 grid, Dim3 cluster) {
  const CUlaunchAttributeValue sides{.clusterDim = {cluster.x, cluster.y, cluster.z}};
  return {.kernel = context.kernel("launch_hopper", "exchange_in_cluster"),
          .shape = {.grid = grid},
          .attributes = {launch_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, sides)}};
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
    expect_result(expected_result, try_launch(context, Launcher::extended, launch), "the launch");
    if (expected_result != CUDA_SUCCESS) return;
    out.expect(bytes_of(model_clusters(grid, cluster, values)),
               "rank, size, value read, value received and sum, 20 bytes a block");
  });
}

std::set<std::uint32_t> multiprocessors_used(Context& context, CUdevResource share) {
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
    cu.ctx_set_current(as_context);
    resources.defer(cu.ctx_set_current, context.gpu().handle);
    const CUstream stream = resources.stream();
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
    if (cluster.x * cluster.y * cluster.z <= portable)
      check_cluster(context, cluster, {3, 2, 2}, 0, CUDA_SUCCESS);
  }
  check_cluster(context, {std::min(portable, 4U)}, {2}, 1, CUDA_ERROR_INVALID_CLUSTER_SIZE);
  check_cluster(context, {16}, {1}, 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);

  // Sizes above 8 depend on the chip, and on how it is partitioned.
  driver().func_set_attribute(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  const CUlaunchConfig config = Launch{.shape = {.grid = {16}}}.config();
  int largest = 0;
  driver().occupancy_max_potential_cluster_size(&largest, kernel, &config);
  context.note("largest cluster", std::to_string(largest));
  expect(
      largest >= static_cast<int>(portable),
      fmt::format("the largest cluster is said to have {} blocks, and one of {} has run", largest, portable));
  check_cluster(context, {static_cast<unsigned>(largest)}, {2}, 0, CUDA_SUCCESS);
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

    std::set<std::uint32_t> taken;
    for (const CUdevResource& share : shares) {
      const std::set<std::uint32_t> used = multiprocessors_used(context, share);
      expect(share.sm.smCount >= k_wanted && used.size() <= share.sm.smCount,
             fmt::format("a group of {} multiprocessors ran on {}", share.sm.smCount, used.size()));
      for (const std::uint32_t id : used)
        expect(taken.insert(id).second, fmt::format("both groups ran on multiprocessor {}", id));
    }
  });
}

}  // namespace cumatrix::suite
