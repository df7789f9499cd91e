#pragma once

#include <span>
#include <string_view>

namespace cumatrix::suite {

/// One file of kernels/. Its first line, "// targets: 90+", gives `min_sm`; "90a+" sets `arch_specific`.
struct KernelUnit {
  std::string_view name;  ///< The file's, without ".cu".
  int min_sm = 0;
  bool arch_specific = false;
  std::string_view source;
  /// An uncompressed fatbin of cubins and the oldest target's PTX. Empty in a build without nvcc.
  std::string_view image;
};

/// Sorted by name. Defined in a file that kernels/CMakeLists.txt writes.
std::span<const KernelUnit> kernel_units();
/// The CUDA version of the nvcc that built the images, as 13000; 0 if there are none.
int image_cuda_version();

/// Throws std::logic_error if there is none.
const KernelUnit& kernel_unit(std::string_view name);

}  // namespace cumatrix::suite
