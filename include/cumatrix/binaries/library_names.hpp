#pragma once

#include <optional>
#include <string>
#include <string_view>

// What a library's file name tells. Names of DLLs are in lower case.
namespace cumatrix::binaries {

/// libcudart.so.12 is "libcudart.so." and 12, and nvrtc64_130_0.dll is "nvrtc64_" and 130.
struct NumberedName {
  std::string stem;
  long long number = 0;

  static std::optional<NumberedName> parse(std::string_view name);
  /// The CUDA major, for the libraries whose number is one; libcusparse.so.12 serves CUDA 12 and 13.
  std::optional<int> cuda_major() const;
};

/// Of the OS, the compiler's runtime, Python or the driver: no wheel answers for it.
bool is_machines(std::string_view name);
/// Distributions have it, and some wheels carry a copy for their own use, as Qt's do of ICU and FFmpeg.
bool is_distributions(std::string_view name);
/// A local CUDA Toolkit has it.
bool is_toolkits(std::string_view name);
/// Of AMD's or Intel's GPU stack: what needs it is a back end that no CUDA machine loads.
bool is_for_other_gpus(std::string_view name);
/// auditwheel or delvewheel gave it this name, with a hash in it, so only a wheel can have it.
bool is_renamed(std::string_view name);

}  // namespace cumatrix::binaries
