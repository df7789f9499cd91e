#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "suite/driver.hpp"
#include "suite/kernels.hpp"
#include "suite/stack/capabilities.hpp"
#include "suite/stack/code_model.hpp"

namespace cumatrix::suite {
namespace {

CUresult CUDAAPI refuse_to_allocate(CUdeviceptr* /*address*/, std::size_t /*size*/) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult CUDAAPI name_any_error(CUresult /*error*/, const char** name) {
  *name = "CUDA_ERROR_OUT_OF_MEMORY";
  return CUDA_SUCCESS;
}

TEST(DriverTable, AsksForNoVersionAboveTheDrivers) {
  std::multimap<std::string, int> asked;
  const Driver table("libcuda.so.1", 12040, [&](const char* symbol, int version) {
    asked.emplace(symbol, version);
    return &asked;
  });
  EXPECT_EQ(asked.count("cuCtxCreate"), 2U);
  EXPECT_TRUE(
      std::all_of(asked.begin(), asked.end(), [](const auto& entry) { return entry.second <= 12040; }));
  EXPECT_TRUE(table.ctx_create_v3);
  EXPECT_FALSE(table.ctx_create_v4);
  EXPECT_EQ(table.ctx_synchronize_v2.attempt(nullptr), CUDA_ERROR_NOT_FOUND);
  EXPECT_THAT([&] { table.ctx_synchronize_v2(nullptr); },
              testing::ThrowsMessage<DriverError>("the driver lacks cuCtxSynchronize of CUDA 13.0"));
}

TEST(DriverTable, NamesTheCallAndItsError) {
  const std::map<std::string, void*> symbols{{"cuMemAlloc", reinterpret_cast<void*>(refuse_to_allocate)},
                                             {"cuGetErrorName", reinterpret_cast<void*>(name_any_error)}};
  const Driver table("libcuda.so.1", 13000, [&](const char* symbol, int) {
    return symbols.contains(symbol) ? symbols.at(symbol) : nullptr;
  });
  EXPECT_THAT([&] { table.mem_alloc(nullptr, 1); },
              testing::ThrowsMessage<DriverError>("cuMemAlloc returned CUDA_ERROR_OUT_OF_MEMORY (2)"));
}

TEST(CodeModel, KnowsEachDriversPtx) {
  const std::map<int, int> newest{{12000, 80}, {12050, 85}, {12060, 85}, {12080, 87},
                                  {12090, 88}, {13000, 90}, {13010, 91}};
  for (const auto& [cuda, ptx] : newest) EXPECT_EQ(newest_ptx(cuda), ptx) << cuda;
}

TEST(CodeModel, ReadsAndChangesThePtxVersion) {
  EXPECT_EQ(ptx_version("// 12.6\n.version 8.5\n.target sm_90"), 85);
  EXPECT_EQ(with_ptx_version(".version 9.0\n.target sm_90", 100), ".version 10.0\n.target sm_90");
  EXPECT_THROW(ptx_version("\177ELF"), std::invalid_argument);
}

TEST(CodeModel, FindsThePtxOfTheEmbeddedImage) {
  if (image_cuda_version() == 0) GTEST_SKIP() << "built without nvcc";
  const std::string ptx = ptx_in_fatbin(kernel_unit("stack").image);
  EXPECT_EQ(ptx_version(ptx), newest_ptx(image_cuda_version()));
  EXPECT_THAT(ptx, testing::HasSubstr(".entry write_triangles"));
  EXPECT_EQ(std::count(ptx.begin(), ptx.end(), '{'), std::count(ptx.begin(), ptx.end(), '}'));
}

TEST(CodeModel, CompilesForTheNewestTargetThatTheGpuRuns) {
  EXPECT_EQ(best_target({70, 80, 90}, 89), 80);
  EXPECT_EQ(best_target({70, 80, 90}, 120), 90);
  EXPECT_EQ(best_target({75, 80}, 70), 0);
  EXPECT_EQ(best_target({90, 100, 101, 120}, 103), 100);
  EXPECT_EQ(best_target({80, 86, 87}, 87), 87);
  EXPECT_THAT(model_triangles(10, 4), testing::ElementsAre(10, 11, 13, 16));
}

Stack stack_with(const Declared& declared, int driver_cuda) {
  return {
      .declared = declared,
      .driver_cuda = driver_cuda,
      .packages = {{std::string(k_nvrtc_package), "12.6.85"}, {std::string(k_nvjitlink_package), "12.6.85"}}};
}

/// The native stack, memory and launch checks that need not run on any route.
std::set<std::string> never_required(const Stack& stack) {
  std::map<std::string, bool> required;
  for (const Expectation& one : expectations(stack)) {
    if (one.route != Route::python && !one.id.starts_with("tma.")) required[one.id] |= one.must_run();
  }
  std::set<std::string> excused;
  for (const auto& [id, must] : required) {
    if (!must) excused.insert(id);
  }
  return excused;
}

TEST(BasicCatalogue, AnH100MustRunAllButFaultsAndPeers) {
  EXPECT_THAT(never_required(stack_with({.os = Os::linux, .sm = 90}, 13000)),
              testing::UnorderedElementsAre("memory.protection", "memory.peers", "launch.faults"));
}

TEST(BasicCatalogue, AV100OnTheFirstCuda12DriverIsExcusedFromWhatCameLater) {
  EXPECT_THAT(never_required(stack_with({.os = Os::linux, .sm = 70, .gpu_count = 2}, 12000)),
              testing::UnorderedElementsAre(
                  "memory.protection", "launch.faults", "memory.batch-copies", "memory.async-copies",
                  "memory.host-pools", "launch.large-arguments", "launch.clusters", "launch.graph-conditions",
                  "launch.dependent", "launch.green-contexts"));
}

TEST(BasicCatalogue, WindowsMustMapShareAndPoolUnlessUnderTcc) {
  const auto excused_under = [](const char* mode) {
    return never_required(stack_with({.os = Os::windows, .sm = 90, .driver_mode = mode}, 13000));
  };
  std::set<std::string> excused{"memory.protection",  "memory.peers",         "launch.faults",
                                "memory.host-pools",  "memory.managed",       "memory.managed-ranges",
                                "launch.value-waits", "launch.green-contexts"};
  EXPECT_EQ(excused_under("MCDM"), excused);
  EXPECT_EQ(excused_under("WDDM"), excused);
  excused.insert({"memory.pools", "memory.pool-settings", "memory.address-space", "memory.mappings",
                  "memory.sharing", "launch.graph-memory"});
  EXPECT_EQ(excused_under("TCC"), excused);
}

TEST(Capabilities, FollowFromTheGpuAndThePlatform) {
  const auto demanded = [](const Declared& declared) {
    std::map<std::string_view, int> values;
    for (const Capability& one : capabilities_of(stack_with(declared, 13000))) values[one.name] = one.value;
    return values;
  };
  const auto hopper = demanded({.os = Os::linux, .sm = 90});
  const auto ada = demanded({.os = Os::windows, .sm = 89, .driver_mode = "TCC"});
  EXPECT_EQ(hopper.at("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"), 232448);
  EXPECT_EQ(ada.at("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"), 101376);
  for (const char* name : {"TENSOR_MAP_ACCESS_SUPPORTED", "CLUSTER_LAUNCH", "MEMORY_POOLS_SUPPORTED",
                           "CONCURRENT_MANAGED_ACCESS"}) {
    EXPECT_TRUE(hopper.contains(name) && !ada.contains(name)) << name;
  }
  EXPECT_TRUE(demanded({.os = Os::windows, .sm = 89, .driver_mode = "MCDM"})
                  .contains("HANDLE_TYPE_WIN32_HANDLE_SUPPORTED"));
}

TEST(SharedGpu, OnlyAFullGpuExplainsRunningOutOfMemory) {
  const std::string refused = "case 3: a pool\ncuMemAllocAsync returned CUDA_ERROR_OUT_OF_MEMORY (2)";
  EXPECT_TRUE(was_crowded_out(refused, 200 * k_mib));
  EXPECT_FALSE(was_crowded_out(refused, 2 * k_gib));
  EXPECT_FALSE(was_crowded_out("byte 0 of 160 is 0x1f, expected 0x1e", 200 * k_mib));
}

}  // namespace
}  // namespace cumatrix::suite
