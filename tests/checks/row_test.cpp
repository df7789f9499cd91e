#include "cumatrix/checks/row.hpp"

#include <gmock/gmock.h>

namespace cumatrix::checks {
namespace {

std::vector<std::string> hardware_says(KeyValues keys) {
  const auto& facts = HardwareFacts::built_in();
  const auto found = check_hardware(Declared::of({.row = {std::move(keys)}}, facts), facts);
  std::vector<std::string> said;
  for (const auto& problem : found.problems) said.push_back(problem.message);
  for (const auto& warning : found.warnings) said.push_back("warning: " + warning.message);
  return said;
}

}  // namespace

TEST(Hardware, AFutureToolkitBringsNoDroppedGpuBack) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "19.0"}, {"GPU", "v100"}}),
              testing::Contains("GPU v100 has compute capability 7.0, and CUDA 19.0 dropped all below 7.5"));
}

TEST(Hardware, TheBranchOfTheMinimumDriverIsNotBelowIt) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"DRIVER", "525"}}), testing::IsEmpty());
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"DRIVER", "52"}}), testing::SizeIs(1));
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

TEST(Hardware, ADriverCannotBeOlderThanItsGpu) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"GPU", "b200"}, {"DRIVER", "535"}}),
              testing::ElementsAre("GPU b200 needs driver 570 or later, not 535"));
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"GPU", "b200"}, {"DRIVER", "570"}}),
              testing::IsEmpty());
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"GPU", "h100"}, {"DRIVER", "535"}}),
              testing::IsEmpty());
}

TEST(Hardware, ADriverCannotHaveDroppedItsGpu) {
  EXPECT_THAT(
      hardware_says({{"CUDA_VER", "12.9.1"}, {"GPU", "v100"}, {"DRIVER", "595.71.05"}}),
      testing::ElementsAre("GPU v100 has compute capability 7.0, which drivers from 590 on do not know"));
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"GPU", "v100"}, {"DRIVER", "581.15"}}),
              testing::IsEmpty());
  EXPECT_THAT(hardware_says({{"CUDA_VER", "12.9.1"}, {"GPU", "t4"}, {"DRIVER", "595"}}), testing::IsEmpty());
}

TEST(Hardware, ADriverThatRunCannotAskIsFoundInThePlan) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "11.8.0"}, {"DRIVER", "520"}}),
              testing::ElementsAre("cumatrix needs driver 525 or later, not 520"));
  EXPECT_THAT(hardware_says({{"CUDA_VER", "11.8.0"}, {"DRIVER", "535"}}), testing::IsEmpty());
}

TEST(Hardware, WhatIsUnknownIsOnlyAWarning) {
  EXPECT_THAT(hardware_says({{"CUDA_VER", "14.0.0"}, {"GPU", "x900"}}),
              testing::ElementsAre("warning: the compute capability of GPU 'x900' is not known",
                                   "warning: the GPUs and driver of CUDA 14.0 are not known"));
}

TEST(Steps, ACellMustDoSomething) {
  const auto problems = [](const Step& step) { return check_row({.steps = {step}}, {}).problems; };
  EXPECT_EQ(problems({.id = "a", .run = " "}).at(0).kind, "no-steps");
  EXPECT_EQ(problems({.id = "a", .suite = true, .junit = {"*.xml"}}).at(0).message,
            "step a collects JUnit files, but has no command in this cell");
  EXPECT_THAT(problems({.id = "a", .run = "pytest", .junit = {"*.xml"}}), testing::IsEmpty());
}

}  // namespace cumatrix::checks
