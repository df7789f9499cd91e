#include "cumatrix/model/hardware.hpp"

#include <gmock/gmock.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

Declared declared_in(KeyValues keys, Os os = Os::linux) {
  return Declared::of({.os = os, .row = {std::move(keys)}}, HardwareFacts::built_in());
}

std::vector<std::string> hardware_says(KeyValues keys) {
  std::vector<std::string> said;
  for (const auto& finding : check_hardware(declared_in(std::move(keys)), HardwareFacts::built_in())) {
    said.push_back((finding.impossible ? "" : "warning: ") + finding.message);
  }
  return said;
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
                                                            {"xl4", 0}}) {
    EXPECT_EQ(declared_in({{"GPU", label}}).sm, sm) << label;
  }
}

TEST(Hardware, AFutureToolkitBringsNoDroppedGpuBack) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "19.0"}, {"GPU", "v100"}}),
              testing::Contains("GPU v100 has compute capability 7.0, and CUDA 19.0 dropped all below 7.5"));
}

TEST(Hardware, TheBranchOfTheMinimumDriverIsNotBelowIt) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"DRIVER", "525"}}), testing::IsEmpty());
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"DRIVER", "52"}}), testing::SizeIs(1));
}

TEST(Hardware, LatestMeansTheToolkitsOwnDriver) {
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.9.1"}, {"DRIVER", "latest"}}).minimum_driver, "575.51.03");
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.9.1"}, {"DRIVER", "earliest"}}).minimum_driver, "525.60.13");
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.0.0"}, {"DRIVER", "latest"}}, Os::windows).minimum_driver,
            "528.33");
}

TEST(Hardware, ImpossibleMachinesAreNamed) {
  using testing::ElementsAre;
  EXPECT_THAT(hardware_says({{"CUDA_VER", "13.0.2"}, {"GPU", "V100"}}),
              ElementsAre("GPU v100 has compute capability 7.0, and CUDA 13.0 dropped all below 7.5"));
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.6.3"}, {"GPU", "b200"}}),
              ElementsAre("GPU b200 has compute capability 10.0, and CUDA 12.6 knows none above 9.0"));
  EXPECT_THAT(hardware_says({{"CUDA_VER", "13.3.0"}, {"DRIVER", "575.57.08"}}),
              ElementsAre("CUDA 13 needs driver 580 or later, not 575.57.08"));
  EXPECT_THAT(hardware_says({{"CUDA_VER", "13.3.0"}, {"DRIVER", "580.65.06"}, {"GPU", "t4"}}),
              testing::IsEmpty());
}

TEST(Hardware, WhatIsUnknownIsOnlyAWarning) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "14.0.0"}, {"GPU", "x900"}}),
              testing::ElementsAre("warning: the compute capability of GPU 'x900' is not known",
                                   "warning: the GPUs and driver of CUDA 14.0 are not known"));
}

}  // namespace cumatrix
