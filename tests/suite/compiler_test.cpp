#include "suite/compiler.hpp"

#include <gtest/gtest.h>

namespace cumatrix::suite {
namespace {

/// What is found among `files`, relative to their folder.
std::string found_among(std::initializer_list<const char*> files, std::string_view library, int major = 0) {
  const TemporaryFolder folder;
  for (const char* file : files) write_file(folder.path() / file, "");
  const auto found = find_cuda_library(library, folder.path(), major);
  return found ? found->lexically_relative(folder.path()).generic_string() : "nothing";
}

TEST(CudaLibraries, AreFoundInToolkitsAndWheels) {
  EXPECT_EQ(
      found_among({"lib64/libnvrtc.alt.so.13", "lib64/libnvrtc-builtins.so.13.0", "lib64/libnvrtc.so.13"},
                  "nvrtc"),
      "lib64/libnvrtc.so.13");
  EXPECT_EQ(
      found_among({"nvidia/cuda_nvrtc/bin/nvrtc64_120_0.alt.dll", "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll"},
                  "nvrtc"),
      "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll");
  EXPECT_EQ(found_among({"nvidia/cu13/bin/x86_64/nvJitLink_130_0.dll"}, "nvJitLink"),
            "nvidia/cu13/bin/x86_64/nvJitLink_130_0.dll");
}

TEST(CudaLibraries, TheCellsMajorWinsAndElseTheNewest) {
  const auto both = {"nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"};
  EXPECT_EQ(found_among(both, "nvrtc", 12), "nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
  EXPECT_EQ(found_among(both, "nvrtc"), "nvidia/cu13/lib/libnvrtc.so.13");
}

TEST(CudaLibraries, AStubIsNotOne) {
  EXPECT_EQ(found_among({"lib64/stubs/libnvrtc.so", "lib64/libnvrtc_static.a"}, "nvrtc"), "nothing");
}

}  // namespace
}  // namespace cumatrix::suite
