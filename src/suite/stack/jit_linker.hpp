#pragma once

#include <array>
#include <optional>
#include <string>

#include "cumatrix/base/library.hpp"

namespace cumatrix::suite {

/// One nvJitLink, opened by path.
class JitLinker {
public:
  /// As nvJitLinkInputType numbers them.
  enum class Input { cubin = 1, ptx = 2, lto_ir = 3 };

  explicit JitLinker(const Path& path) : m_library(path) {}

  /// As the driver counts. Before 12.3 it cannot tell.
  std::optional<int> version() const;
  /// A cubin. Throws Failure with the linker's log.
  std::string link(Input kind, const std::array<std::string, 2>& units, int target) const;

private:
  SharedLibrary m_library;
};

}  // namespace cumatrix::suite
