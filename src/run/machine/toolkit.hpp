#pragma once

#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"

namespace cumatrix::run {

/// A CUDA Toolkit on disk.
struct Toolkit {
  Path root;            ///< Empty if none is named.
  std::string version;  ///< "13.0.2", or "13.0" where only its headers tell; empty if nothing does.

  /// At `cuda_home`, else CUDA_HOME, else CUDA_PATH. Nowhere else is searched.
  static Toolkit locate(const Path& cuda_home);
  /// Why it cannot be the toolkit of a cell with this CUDA_VER; empty if it can.
  std::string mismatch(const std::string& cuda) const;
  std::vector<Path> library_folders() const;
};

}  // namespace cumatrix::run
