#include "cumatrix/checks/stack.hpp"

#include <gmock/gmock.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix::checks {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// For packages given as "name version", then any requirements with no blanks. A name with a * before it is
/// asked for by the rules, and one with an @ comes from another index than the default.
Findings stack_findings(const Declared& declared, const std::vector<std::string>& stack,
                        const KeyValues& row = {}, const PackageFacts& facts = PackageFacts::built_in()) {
  std::vector<Package> packages;
  Needs needs;
  for (const auto& text : stack) {
    const auto words = split(text, ' ');
    const auto name = words[0].substr(words[0].find_first_not_of("*@"));
    packages.push_back({.name = name, .version = words[1], .index = text[0] == '@' ? "torch" : "default"});
    if (text[0] == '*') needs.asked.push_back(name);
    CoreMetadata metadata;
    for (std::size_t i = 2; i < words.size(); ++i)
      metadata.requires_dist.push_back(Requirement::parse(words[i]));
    needs.add(name, std::make_shared<const CoreMetadata>(metadata), {}, {});
  }
  return check_stack(declared, {row}, packages, needs, facts);
}

/// "kind" of each problem, and "(kind)" of each warning.
std::string stack_kinds(const Declared& declared, const std::vector<std::string>& stack,
                        const KeyValues& row = {}) {
  const auto found = stack_findings(declared, stack, row);
  std::vector<std::string> kinds;
  for (const auto& problem : found.problems) kinds.push_back(problem.kind);
  for (const auto& warning : found.warnings) kinds.push_back('(' + warning.kind + ')');
  return join(kinds, " ");
}

/// Each finding as "kind: message".
std::vector<std::string> stack_says(const std::string& cuda, const std::vector<std::string>& stack) {
  const auto found = stack_findings({.cuda = cuda}, stack);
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
  EXPECT_THAT(stack_says("12.9.1", {"nvidia-nccl-cu13 2.28.9", "torch 2.11.0 nvidia-nccl-cu13"}),
              ElementsAre("torch-cuda: torch 2.11.0 is built for CUDA 13, and the row is CUDA 12"));
  EXPECT_THAT(stack_says("13.0.2", {"torch 2.11.0+cpu"}),
              ElementsAre("warning cpu-torch: torch 2.11.0+cpu is not built for CUDA"));
}

TEST(StackChecks, TheFirstBuildThatFitsGivesTorchsGpus) {
  auto facts = PackageFacts::built_in();
  const auto runs = [&](const std::string& version, int sm, Arch arch = Arch::amd64) {
    return stack_findings({.arch = arch, .sm = sm}, {"torch " + version}, {}, facts).problems.empty();
  };
  EXPECT_TRUE(runs("2.10.0+cu128", 70));
  EXPECT_TRUE(runs("2.11.0+cu126", 70));
  EXPECT_FALSE(runs("2.11.0+cu128", 70));
  EXPECT_TRUE(runs("2.11.0+cu128", 0));
  EXPECT_TRUE(runs("2.11.0+cu128", 120));
  EXPECT_FALSE(runs("2.11.0+cu126", 100));
  EXPECT_FALSE(runs("2.7.1+cu128", 70));
  EXPECT_FALSE(runs("2.8.0+cu128", 60));
  EXPECT_FALSE(runs("2.11.0.dev20260101+cu128", 70));
  EXPECT_TRUE(runs("2.12.1+cu130", 75));
  EXPECT_FALSE(runs("2.12.1+cu130", 75, Arch::arm64));
  EXPECT_FALSE(runs("2.12.1+cu126", 100, Arch::arm64));
  facts.torch_builds.insert(facts.torch_builds.begin(),
                            {.torch = SpecifierSet::parse(">=2.20"), .oldest_sm = 80});
  EXPECT_FALSE(runs("2.20.0+cu130", 75));
  EXPECT_TRUE(runs("2.20.0+cu126", 100, Arch::arm64));
}

TEST(StackChecks, ATorchWithNoLabelIsTheVariantOfItsLibraries) {
  const std::vector<std::string> stack{"torch 2.7.1 nvidia-cuda-runtime-cu12==12.6.77",
                                       "nvidia-cuda-runtime-cu12 12.6.77"};
  EXPECT_EQ(stack_kinds({.sm = 90}, stack), "");
  EXPECT_EQ(stack_kinds({.sm = 120}, stack), "unsupported-gpu");
  EXPECT_EQ(stack_kinds({}, stack, {{"TORCH_CUDA", "cu126"}}), "");
  EXPECT_EQ(stack_kinds({}, stack, {{"TORCH_CUDA", "cu128"}}), "torch-cuda");
  EXPECT_EQ(stack_kinds({}, stack, {{"TORCH_CUDA", "cpu"}}), "torch-cuda");
  EXPECT_EQ(stack_kinds({.arch = Arch::arm64, .sm = 75},
                        {"torch 2.12.1 cuda-toolkit==13.0.2", "cuda-toolkit 13.0.2"}),
            "unsupported-gpu");
}

TEST(StackChecks, TorchIsOfTheRowsVersion) {
  for (const char* fits : {"2.9", "2.9.1", "2.9.1+cu130", "latest", ">=2.9"})
    EXPECT_EQ(stack_kinds({}, {"torch 2.9.1+cu130"}, {{"TORCH_VER", fits}}), "") << fits;
  for (const char* other : {"2.9.0", "2.1", "2.9.1.dev1", "2.9.1+cu128", "<2.9"})
    EXPECT_EQ(stack_kinds({}, {"torch 2.9.1+cu130"}, {{"TORCH_VER", other}}), "other-torch") << other;
}

TEST(StackChecks, ACpuTorchBlocksWhereItIsAskedForAndCudaIsExpected) {
  const Declared gpu{.cuda = "13.0.2", .gpu = "l4"}, no_gpu{.cuda = "13.0.2"};
  EXPECT_EQ(stack_kinds(gpu, {"*torch 2.14.0"}), "cpu-torch");
  EXPECT_EQ(stack_kinds({.cuda = "13.0.2", .gpu_count = 2}, {"*torch 2.14.0"}), "cpu-torch");
  EXPECT_EQ(stack_kinds(gpu, {"torch 2.14.0+cpu"}, {{"TORCH_VER", "latest"}}), "cpu-torch");
  EXPECT_EQ(stack_kinds(no_gpu, {"torch 2.14.0"}, {{"TORCH_CUDA", "cu130"}}), "cpu-torch");
  EXPECT_EQ(stack_kinds(gpu, {"torch 2.14.0"}), "(cpu-torch)");
  EXPECT_EQ(stack_kinds(no_gpu, {"*torch 2.14.0"}), "(cpu-torch)");
  EXPECT_EQ(stack_kinds(no_gpu, {"*torch 2.14.0+cpu"}, {{"TORCH_CUDA", "cpu"}}), "");
}

TEST(StackChecks, ACompanionIsOfTorchsVariant) {
  EXPECT_EQ(stack_kinds({}, {"torch 2.9.0+cu128", "torchaudio 2.9.0+cu128", "kernels 1.0+cu126"}), "");
  for (const char* other : {"torchaudio 2.9.0+cu126", "torchvision 0.24.0+cpu", "kernels 1.0+cu13torch2.9"})
    EXPECT_EQ(stack_kinds({}, {"torch 2.9.0+cu128", other}), "torch-cuda") << other;
  EXPECT_EQ(stack_kinds({}, {"torch 2.9.0+cpu", "torchaudio 2.9.0+cu128"}), "torch-cuda");
  // PyPI's torchaudio 2.9.0 is for CUDA 12.8, and on Windows for none.
  const std::string from_pypi = "torchaudio 2.9.0 torch==2.9.0";
  EXPECT_EQ(stack_kinds({}, {"@torch 2.9.0+cu128", from_pypi}), "");
  EXPECT_EQ(stack_kinds({}, {"@torch 2.9.0+cu130", from_pypi}), "torch-cuda");
  EXPECT_EQ(stack_kinds({.os = Os::windows}, {"@torch 2.9.0+cu128", from_pypi}), "torch-cuda");
}

TEST(StackChecks, APackageMayShipItsOwnLibrariesForBothMajors) {
  const Declared row{.cuda = "13.0.2"};
  const std::string bindings = "cuda-bindings 13.5.1", old = "dsl-libs-cu12 4.9";
  EXPECT_EQ(stack_kinds(row, {bindings, old, "dsl-libs-cu13 4.9", "dsl 4.9 dsl-libs-cu12 dsl-libs-cu13"}),
            "");
  EXPECT_EQ(stack_kinds({}, {bindings, old, "dsl 4.9 dsl-libs-cu12 dsl-libs-cu13;extra=='cu13'"}), "");
  EXPECT_EQ(stack_kinds(row, {bindings, old, "dsl 4.9 dsl-libs-cu12"}), "mixed-cuda");
  EXPECT_EQ(stack_kinds(row, {bindings, old, "dsl 4.9 dsl-libs-cu12;extra=='a' dsl-libs-cu13;extra=='b'"}),
            "mixed-cuda");
  EXPECT_EQ(stack_kinds(row, {"nvidia-nccl-cu12 2.1", "nvidia-nccl-cu13 2.1",
                              "app 1 nvidia-nccl-cu12 nvidia-nccl-cu13"}),
            "mixed-cuda");
}

TEST(StackChecks, ADependencyMayBringItsSeriesBesideALocalToolkit) {
  const Declared local{.cuda = "12.9.1", .local_toolkit = true};
  EXPECT_EQ(stack_kinds(local, {"cuda-toolkit 12.6.3"}), "(toolkit-series)");
  EXPECT_EQ(stack_kinds(local, {"*cuda-toolkit 12.6.3"}), "toolkit-series");
  EXPECT_EQ(stack_kinds(local, {"cuda-toolkit 13.0.2"}), "mixed-cuda (toolkit-series)");
}

TEST(StackChecks, TheLinkerIsNoOlderThanTheToolkitOfItsUsers) {
  EXPECT_THAT(stack_says("", {"nvidia-cusparse-cu12 12.3.1.170", "nvidia-nvjitlink-cu12 12.3.101"}),
              ElementsAre("old-nvjitlink: nvidia-nvjitlink-cu12 12.3.101 is too old for nvidia-cusparse-cu12 "
                          "12.3.1.170, which came in CUDA 12.4"));
  EXPECT_EQ(stack_kinds({}, {"nvidia-cusparse-cu12 12.3.1.170", "nvidia-nvjitlink-cu12 12.4.99"}), "");
  EXPECT_EQ(stack_kinds({}, {"nvidia-cufft-cu12 11.0.11.19", "nvidia-nvjitlink-cu12 12.2.140"}),
            "old-nvjitlink");
  EXPECT_EQ(stack_kinds({}, {"nvidia-cusolver 12.0.7.41", "nvidia-nvjitlink 13.0.88"}), "old-nvjitlink");
  EXPECT_EQ(stack_kinds({}, {"nvidia-cublas 13.1.0.3", "nvidia-cusolver 12.0.4.66",
                             "nvidia-cusparse 12.6.3.3", "nvidia-nvjitlink 13.0.88"}),
            "");
}

TEST(StackChecks, TheLinkerIsNoOlderThanTheCompiler) {
  EXPECT_THAT(stack_says("12.9.1", {"nvidia-cuda-nvrtc-cu12 12.9.86", "nvidia-nvjitlink-cu12 12.6.85"}),
              ElementsAre("old-nvjitlink: nvidia-nvjitlink-cu12 12.6.85 cannot link the code of the newer "
                          "nvidia-cuda-nvrtc-cu12 12.9.86"));
}

}  // namespace cumatrix::checks
