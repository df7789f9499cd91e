#include "cumatrix/model/hardware.hpp"

#include <gmock/gmock.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

Declared declared_in(KeyValues keys, Os os = Os::linux) {
  return Declared::of({.os = os, .row = {std::move(keys)}}, HardwareFacts::built_in());
}

}  // namespace

TEST(Hardware, DriversCompareAsNumbers) {
  EXPECT_TRUE(dotted_order("570.124.06", "570.26") > 0);
  EXPECT_TRUE(dotted_order("580.65.06", "580") > 0);
  EXPECT_TRUE(dotted_order("575.57.08", "580") < 0);
}

TEST(Hardware, ALabelHasTheCapabilityOfTheModelThatItNames) {
  for (const auto& [label, sm] : std::map<std::string, int>{{"Tesla V100", 70},
                                                            {"a100-80gb", 80},
                                                            {"rtx_pro_6000", 120},
                                                            {"l4-or-l40", 89},
                                                            {"l4-or-h100", 0},
                                                            {"xl4", 0},
                                                            {"2xa100", 80},
                                                            {"a100x2", 80},
                                                            {"rtx2080ti", 75},
                                                            {"4090", 89},
                                                            {"sm_120", 120},
                                                            {"sm90a", 90},
                                                            {"small", 0},
                                                            {"linux.g5.4xlarge", 0},
                                                            {"a2-highgpu-1g", 0}}) {
    EXPECT_EQ(declared_in({{"GPU", label}}).sm, sm) << label;
  }
}

TEST(Hardware, NoneAndCpuAreNoGpu) {
  for (const char* word : {"none", "CPU"}) EXPECT_EQ(declared_in({{"GPU", word}}), declared_in({}));
}

TEST(Hardware, APartOfAGpuIsKnownByItsName) {
  for (const char* name : {"NVIDIA L4-6Q", "NVIDIA A10-24A", "NVIDIA H200X-141C", "NVIDIA H100XM-1-10CME",
                           "GRID T4-1B4", "GRID A100D-1-10C MIG 1g.10gb"})
    EXPECT_EQ(partition_in_name(name), "vgpu") << name;
  EXPECT_EQ(partition_in_name("NVIDIA A100-SXM4-40GB MIG 1g.5gb+me"), "mig");
  for (const char* name : {"NVIDIA L4", "Tesla V100-SXM2-16GB", "NVIDIA A100-PG509-200", "NVIDIA H20-3e",
                           "NVIDIA GeForce RTX 2080 with Max-Q", "NVIDIA B300 SXM6 AC", ""})
    EXPECT_EQ(partition_in_name(name), "") << name;
}

TEST(Hardware, ADriversBranchGivesItsCudaByTheFactsThatArePassedIn) {
  HardwareFacts facts = HardwareFacts::built_in();
  for (const auto& [driver, cuda] : std::map<std::string, int>{
           {"", 12000}, {"528.33", 12000}, {"550.54.14", 12040}, {"576.02", 12090}, {"580", 13000}}) {
    EXPECT_EQ(facts.cuda_of_driver(driver), cuda) << driver;
  }
  facts.toolkits["14.0"] = {.oldest_sm = 80, .linux_driver = "700.10"};
  EXPECT_EQ(Declared::of({.row = {{{"DRIVER", "700.01"}}}}, facts).driver_cuda, 14000);
}

TEST(Hardware, ANewGenerationNeedsTheDriverOfTheFirstToolkitThatKnowsIt) {
  for (const auto& [sm, branch] : std::map<int, std::string>{{70, ""}, {90, ""}, {100, "570"}, {120, "570"}})
    EXPECT_EQ(HardwareFacts::built_in().first_branch_for(sm), branch) << sm;
}

TEST(Hardware, LatestMeansAnyDriverOfTheToolkitsMajor) {
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.9.1"}, {"DRIVER", "latest"}}).minimum_driver, "525.60.13");
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.9.1"}, {"DRIVER", "earliest"}}).minimum_driver, "525.60.13");
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.0.0"}, {"DRIVER", "latest"}}, Os::windows).minimum_driver,
            "528.33");
}

}  // namespace cumatrix
