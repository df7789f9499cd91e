#include "cumatrix/checks/stack.hpp"

#include <gmock/gmock.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix::checks {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Each finding as "kind: message", for packages given as "name version".
std::vector<std::string> stack_says(const std::string& cuda, const std::vector<std::string>& stack,
                                    const std::vector<std::string>& torch_needs = {}) {
  std::vector<Package> packages;
  for (const auto& text : stack)
    packages.push_back({.name = split(text, ' ')[0], .version = split(text, ' ')[1]});
  const auto found = check_stack({.cuda = cuda}, packages, torch_needs, PackageFacts::built_in());
  std::vector<std::string> said;
  for (const auto& problem : found.problems) said.push_back(problem.kind + ": " + problem.message);
  for (const auto& warning : found.warnings)
    said.push_back("warning " + warning.kind + ": " + warning.message);
  return said;
}

}  // namespace

TEST(StackChecks, SoundStacksPass) {
  EXPECT_THAT(stack_says("13.0.2",
                         {"cuda-bindings 13.3.1", "cuda-toolkit 13.0.3.0", "nvidia-cufft 12.0.0.61",
                          "nvidia-curand 10.4.0.35", "nvidia-cudnn-cu13 9.13.0.50", "nvidia-ml-py 12.575.51",
                          "nvidia-cuda-nvrtc 13.0.88", "nvidia-nvjitlink 13.0.39", "torch 2.11.0+cu130"}),
              IsEmpty());
  EXPECT_THAT(stack_says("12.6.3", {"cupy-cuda12x 14.0.0", "nvidia-cufft-cu12 11.3.0.4",
                                    "nvidia-cuda-nvrtc-cu12 12.6.85", "nvidia-nvjitlink-cu12 12.9.86"}),
              IsEmpty());
}

TEST(StackChecks, JaxNamesItsMajorInTheMiddle) {
  EXPECT_THAT(stack_says("12.9.1", {"jax-cuda13-plugin 0.8.0", "nvidia-cuda-runtime-cu12 12.9.79"}),
              ElementsAre(testing::StartsWith("mixed-cuda: packages for CUDA 12 and 13 are mixed")));
}

TEST(StackChecks, PlaceholdersAreKnownByNameAndVersion) {
  EXPECT_THAT(stack_says("13.0.2", {"nvidia-cublas-cu13 0.0.0a0", "nvidia-cufft 0.0.1.dev5", "tiny 0.0.1"}),
              ElementsAre("placeholder: nvidia-cublas-cu13 0.0.0a0 is a placeholder that holds no library",
                          "placeholder: nvidia-cufft 0.0.1.dev5 is a placeholder that holds no library"));
}

TEST(StackChecks, MajorsMustNotMix) {
  EXPECT_THAT(stack_says("", {"cupy-cuda12x 14.0.0", "nvidia-cufft 12.0.0.61"}),
              ElementsAre("mixed-cuda: packages for CUDA 12 and 13 are mixed\n"
                          "  CUDA 12: cupy-cuda12x 14.0.0\n"
                          "  CUDA 13: nvidia-cufft 12.0.0.61"));
  EXPECT_THAT(
      stack_says("13.0.2", {"nvidia-cublas-cu12 12.9.1.4"}),
      ElementsAre(
          "mixed-cuda: packages for CUDA 12 are in a CUDA 13 row\n  CUDA 12: nvidia-cublas-cu12 12.9.1.4"));
  EXPECT_THAT(stack_says("13.0.2", {"cuda-bindings 12.9.9"}),
              ElementsAre(testing::StartsWith("warning mixed-cuda")));
}

TEST(StackChecks, TheToolkitFollowsTheRow) {
  EXPECT_THAT(stack_says("13.1.0", {"cuda-toolkit 13.10.0"}),
              ElementsAre("toolkit-series: cuda-toolkit 13.10.0 is not of the row's series, CUDA 13.1"));
  EXPECT_THAT(stack_says("13.0.2", {"nvidia-cuda-nvrtc 13.1.80"}),
              ElementsAre(testing::StartsWith("warning toolkit-series")));
}

TEST(StackChecks, TorchTellsItsCudaByLabelOrByWhatItNeeds) {
  EXPECT_THAT(stack_says("13.0.2", {"torch 2.9.1+cu126"}),
              ElementsAre("torch-cuda: torch 2.9.1+cu126 is built for CUDA 12, and the row is CUDA 13"));
  EXPECT_THAT(stack_says("12.9.1", {"nvidia-nccl-cu13 2.28.9", "torch 2.11.0"}, {"nvidia-nccl-cu13"}),
              ElementsAre("torch-cuda: torch 2.11.0 is built for CUDA 13, and the row is CUDA 12"));
  EXPECT_THAT(stack_says("13.0.2", {"torch 2.11.0+cpu"}),
              ElementsAre("warning cpu-torch: torch 2.11.0+cpu does not seem to be built for CUDA"));
}

TEST(StackChecks, TheFirstBuildThatFitsGivesTorchsGpus) {
  auto facts = PackageFacts::built_in();
  const auto runs = [&](const std::string& version, int sm, Arch arch = Arch::amd64) {
    return check_stack({.arch = arch, .sm = sm}, {{.name = "torch", .version = version}}, {}, facts)
        .problems.empty();
  };
  EXPECT_TRUE(runs("2.10.0+cu128", 70));
  EXPECT_TRUE(runs("2.11.0+cu126", 70));
  EXPECT_FALSE(runs("2.11.0+cu128", 70));
  EXPECT_TRUE(runs("2.11.0+cu128", 0));
  EXPECT_TRUE(runs("2.11.0+cu128", 120));
  EXPECT_FALSE(runs("2.11.0+cu126", 100));
  facts.torch_builds.insert(facts.torch_builds.begin(),
                            {.torch = SpecifierSet::parse(">=2.20"), .arch = Arch::arm64, .oldest_sm = 80});
  EXPECT_FALSE(runs("2.20.0+cu130", 75, Arch::arm64));
  EXPECT_TRUE(runs("2.20.0+cu130", 75));
  EXPECT_TRUE(runs("2.20.0+cu126", 100, Arch::arm64));
}

TEST(StackChecks, TheLinkerIsNoOlderThanTheCompiler) {
  EXPECT_THAT(stack_says("12.9.1", {"nvidia-cuda-nvrtc-cu12 12.9.86", "nvidia-nvjitlink-cu12 12.6.85"}),
              ElementsAre("old-nvjitlink: nvidia-nvjitlink-cu12 12.6.85 cannot link the code of the newer "
                          "nvidia-cuda-nvrtc-cu12 12.9.86"));
}

}  // namespace cumatrix::checks
