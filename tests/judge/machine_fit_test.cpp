#include "cumatrix/judge/machine_fit.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix::judge {
namespace {

Machine machine_with(std::string gpu = "NVIDIA H100 80GB HBM3", int sm = 90,
                     std::string driver = "580.95.05") {
  return {.os = Os::linux,
          .arch = Arch::amd64,
          .gpu = std::move(gpu),
          .sm = sm,
          .gpu_count = 1,
          .driver = std::move(driver),
          .driver_cuda = 13000};
}

Declared declared_by(const KeyValues& keys) {
  MatrixEntry entry{.os = Os::linux, .row = {.keys = {{"ARCH", "amd64"}, {"CUDA_VER", "13.0.2"}}}};
  for (const auto& [key, value] : keys) entry.row.set(key, value);
  return Declared::of(entry, HardwareFacts::built_in());
}

std::string misfit(const KeyValues& keys, const Machine& machine = machine_with()) {
  return join(mismatches(declared_by(keys), machine), "\n");
}

TEST(MachineFit, KnowsAModelByWholeWordsOfItsName) {
  EXPECT_EQ(misfit({{"GPU", "h100"}}), "");
  EXPECT_EQ(misfit({{"GPU", "v100"}}, machine_with("Tesla V100-SXM2-16GB", 70)), "");
  EXPECT_EQ(misfit({{"GPU", "rtx4090"}}, machine_with("NVIDIA GeForce RTX 4090", 89)), "");
  EXPECT_EQ(
      misfit({{"GPU", "rtxpro6000"}}, machine_with("NVIDIA RTX PRO 6000 Blackwell Server Edition", 120)), "");
  EXPECT_EQ(misfit({{"GPU", "our-pool"}}), "");
  EXPECT_EQ(misfit({{"GPU", "v100"}}, machine_with("Tesla V100S-PCIE-32GB", 70)), "");
  EXPECT_EQ(misfit({{"GPU", "t4"}}, machine_with("NVIDIA T4G", 75)), "");
  EXPECT_EQ(misfit({{"GPU", "a100"}}, machine_with("GRID A100D-40C", 80)), "");
  EXPECT_EQ(misfit({{"GPU", "gb10"}}, machine_with("NVIDIA GB10", 121)), "");
  EXPECT_NE(misfit({{"GPU", "l40"}}, machine_with("NVIDIA L40S", 89)), "");
  EXPECT_EQ(misfit({{"GPU", "l4"}}, machine_with("NVIDIA L40", 89)),
            "the cell wants GPU l4, and this machine has NVIDIA L40 (compute capability 8.9)");
  EXPECT_NE(misfit({{"GPU", "h200"}}, machine_with("NVIDIA GH200 480GB")), "");
}

TEST(MachineFit, HoldsALabelToTheModelAndTheFormInIt) {
  const std::vector<std::tuple<std::string, int, std::string, std::string>> labels{
      {"A100-80GB", 80, "NVIDIA A100 80GB PCIe", "NVIDIA A100-SXM4-40GB"},
      {"a100_80gb", 80, "NVIDIA A100-SXM4-80GB", "NVIDIA A30"},
      {"t4-16gb", 75, "Tesla T4", "NVIDIA GeForce RTX 2080 Ti"},
      {"RTX 4090", 89, "NVIDIA GeForce RTX 4090", "NVIDIA L4"},
      {"h100-pcie", 90, "NVIDIA H100 PCIe", "NVIDIA H100 NVL"},
      {"h100-nvl", 90, "NVIDIA H100 NVL", "NVIDIA H100 80GB HBM3"},
      {"H100 SXM5", 90, "NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe"},
      {"linux.aws.h100", 90, "NVIDIA H100 80GB HBM3", "NVIDIA H200"},
      {"rtxa6000", 86, "NVIDIA RTX A6000", "NVIDIA A40"},
      {"t4-or-l4", 89, "NVIDIA L4", "NVIDIA L40"}};
  for (const auto& [label, sm, right, wrong] : labels) {
    EXPECT_EQ(misfit({{"GPU", label}}, machine_with(right, sm)), "") << label;
    EXPECT_THAT(misfit({{"GPU", label}}, machine_with(wrong, sm)), testing::HasSubstr(wrong)) << label;
  }
  EXPECT_EQ(misfit({{"GPU", "sm_90"}}), "");
  EXPECT_NE(misfit({{"GPU", "sm_120"}}), "");
}

TEST(MachineFit, ARowWithNoKnownGpuTakesOnlyOneThatItsToolkitSupports) {
  const Machine v100 = machine_with("Tesla V100-SXM2-16GB", 70);
  EXPECT_EQ(misfit({{"GPU", "our-pool"}, {"CUDA_VER", "12.9.1"}}, v100), "");
  EXPECT_THAT(misfit({}, v100), testing::StartsWith("the cell wants a GPU that CUDA 13.0 supports, and"));
}

TEST(MachineFit, CountsOnlyTheGpusOfTheRowsModel) {
  Machine mixed = machine_with();
  mixed.gpu_count = 3;
  mixed.other_gpus = {"NVIDIA H100 PCIe", "NVIDIA T400"};
  EXPECT_EQ(misfit({{"GPU", "h100"}, {"GPU_COUNT", "2"}}, mixed), "");
  EXPECT_EQ(misfit({{"GPU_COUNT", "3"}}, mixed), "");
  EXPECT_EQ(misfit({{"GPU", "h100"}, {"GPU_COUNT", "3"}}, parse_machine(to_json(mixed), "probe")),
            "the cell wants 3 GPUs that are h100, and this machine has 2, beside NVIDIA T400");
}

TEST(MachineFit, KnowsTheModelsThatTheRulesAddFromThePlanAlone) {
  const HardwareFacts facts{.gpus = {{"l20", 89}, {"a100-80gb", 80}}};
  const auto fits = [&](const std::string& gpu, const Machine& machine) {
    const auto declared = Declared::of({.row = {.keys = {{"ARCH", "amd64"}, {"GPU", gpu}}}}, facts);
    return mismatches(parse_declared(to_json(declared), "plan"), machine).empty();
  };
  EXPECT_TRUE(fits("L20", machine_with("NVIDIA L20", 89)));
  EXPECT_FALSE(fits("l20", machine_with("NVIDIA L4", 89)));
  EXPECT_FALSE(fits("gpu-l20-1", machine_with("NVIDIA L4", 89)));
  EXPECT_TRUE(fits("a100-80gb", machine_with("NVIDIA A100-SXM4-80GB", 80)));
  EXPECT_FALSE(fits("a100-80gb", machine_with("NVIDIA A100-SXM4-40GB", 80)));
}

TEST(MachineFit, KnowsTheBuiltInModelsInAPlanOfTheFirstRelease) {
  const auto declared = parse_declared(R"({"os": "linux", "arch": "amd64", "gpu": "l4", "sm": 89})", "plan");
  EXPECT_THAT(mismatches(declared, machine_with("NVIDIA L4", 89)), testing::IsEmpty());
  EXPECT_THAT(mismatches(declared, machine_with("NVIDIA L40", 89)), testing::SizeIs(1));
}

TEST(MachineFit, VerifiesEachKindOfDriver) {
  EXPECT_EQ(misfit({{"DRIVER", "latest"}}), "");
  EXPECT_EQ(misfit({{"DRIVER", "earliest"}, {"CUDA_VER", "13.1.0"}}), "");
  EXPECT_EQ(misfit({{"DRIVER", "latest"}, {"CUDA_VER", "13.3.0"}}), "");
  Machine old = machine_with("NVIDIA H100", 90, "570.26");
  old.driver_cuda = 12080;
  EXPECT_EQ(misfit({{"DRIVER", "latest"}}, old),
            "the cell wants driver 580 or later, and this machine has 570.26");
  EXPECT_EQ(misfit({{"DRIVER", "580.95.5"}}), "");
  EXPECT_EQ(misfit({{"DRIVER", "580"}}), "");
  EXPECT_EQ(misfit({{"DRIVER", "580.65.06"}}),
            "the cell wants driver 580.65.06, and this machine has 580.95.05");
}

TEST(MachineFit, ABranchHoldsTheNumbersThatWindowsGivesItsReleases) {
  const auto on = [](const char* driver) { return machine_with("NVIDIA H100", 90, driver); };
  EXPECT_EQ(misfit({{"DRIVER", "580"}}, on("581.15")), "");
  EXPECT_EQ(misfit({{"DRIVER", "581"}}, on("581.15")), "");
  EXPECT_NE(misfit({{"DRIVER", "581"}}, on("582.16")), "");
  EXPECT_NE(misfit({{"DRIVER", "580"}}, on("591.44")), "");
}

TEST(MachineFit, TheLibraryThatLoadsMustKnowTheToolkitsMajor) {
  Machine stale = machine_with();
  stale.driver_cuda = 12080;
  for (const char* driver : {"", "latest", "earliest", "580"}) {
    EXPECT_EQ(misfit({{"DRIVER", driver}}, stale),
              "the cell wants a driver for CUDA 13, and this machine has one for CUDA 12.8");
  }
  EXPECT_NE(misfit({{"CUDA_VER", "19.0"}}), "");
  stale.driver = "570.26";
  EXPECT_EQ(misfit({{"DRIVER", "570"}}, stale), "");  // Which only a waiver lets run.
}

TEST(MachineFit, NeedsNvmlOnlyToVerifyADeclaredDriver) {
  const Machine unnamed = machine_with("NVIDIA H100", 90, "");
  EXPECT_EQ(misfit({}, unnamed), "");
  EXPECT_THAT(mismatches({.minimum_driver = "580"}, unnamed), testing::SizeIs(1));
  EXPECT_THAT(misfit({{"DRIVER", "580"}}, unnamed), testing::EndsWith("has no NVML to tell its version"));
}

TEST(MachineFit, VerifiesADeclaredPartition) {
  Machine slice = machine_with();
  slice.partition = "mig";
  EXPECT_EQ(misfit({{"GPU_PARTITION", "mig"}}, slice), "");
  EXPECT_EQ(misfit({}, slice), "");
  EXPECT_EQ(misfit({{"GPU", "h100"}}, slice),
            "the cell wants a whole GPU, and this machine has a MIG slice, for which a row says "
            "GPU_PARTITION: mig");
  EXPECT_EQ(misfit({{"GPU_PARTITION", "vgpu"}}, slice),
            "the cell wants a vGPU, and this machine has a MIG slice");
  EXPECT_EQ(misfit({{"GPU_PARTITION", "mig"}}),
            "the cell wants a MIG slice, and this machine has a whole GPU");
}

TEST(MachineFit, NamesEveryDifference) {
  EXPECT_EQ(misfit({{"ARCH", "arm64"}, {"FLAVOR", "wsl"}, {"GPU_COUNT", "2"}, {"DRIVER_MODE", "TCC"}}),
            "the cell wants linux on arm64, and this machine has linux on amd64\n"
            "the cell wants WSL, and this machine has none\n"
            "the cell wants 2 GPUs, and this machine has 1\n"
            "the cell wants driver mode TCC, and this machine has none");
}

TEST(MachineFit, AStandInMendsTheGpuButNotADriverTooOldForTheToolkit) {
  const Declared cell = declared_by({{"GPU", "l4"}, {"GPU_COUNT", "2"}, {"DRIVER", "610.43.02"}});
  EXPECT_THAT(mismatches(stand_in_for(cell, machine_with()), machine_with()), testing::IsEmpty());
  Machine old = machine_with("NVIDIA H100", 90, "570.26");
  old.driver_cuda = 12080;
  EXPECT_THAT(mismatches(stand_in_for(cell, old), old),
              testing::ElementsAre(testing::EndsWith("has 570.26")));
}

}  // namespace
}  // namespace cumatrix::judge
