#pragma once

#include <optional>

#include "checks/binaries/library_pool.hpp"

namespace cumatrix::checks {

/// What a binary imports, and the environment lacks. A symbol counts only if a library of the environment
/// answers for it: the one that its version or its DLL names, or else one that the binary needs, directly
/// or not, and that owns its namespace. Any other may be the machine's, or Python's.
struct SymbolSearch {
  struct Missing {
    const binaries::Import* symbol = nullptr;
    Library owner;
  };

  std::vector<Missing> missing;
  std::vector<Library> wanted;    ///< To read next.
  std::optional<Library> unread;  ///< It cannot be read, and may have some of the symbols.

  SymbolSearch(const binaries::Binary& binary, const WheelFacts& wheel, const LibraryPool& pool);
};

}  // namespace cumatrix::checks
