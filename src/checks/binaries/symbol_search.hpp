#pragma once

#include <optional>

#include "checks/binaries/library_pool.hpp"

namespace cumatrix::checks {

/// Starts the functions that nvcc defines when it links relocatable device code.
inline constexpr std::string_view k_device_link = "__cudaRegisterLinkedBinary";

/// What a binary imports, and the environment lacks. A symbol counts only if a library of the environment
/// answers for it: the one that its version or its DLL names, or else one that the binary needs, directly
/// or not, and that owns its namespace. Any other may be the machine's, or Python's.
struct SymbolSearch {
  struct Missing {
    const binaries::Import* symbol = nullptr;
    Library owner;
  };

  std::vector<Missing> missing;
  /// Of a wheel under test: what only its own build could have defined, and no library of the cell does.
  std::vector<const binaries::Import*> undefined;
  std::vector<Library> wanted;    ///< To read next.
  std::optional<Library> unread;  ///< It cannot be read, and may have some of the symbols.

  SymbolSearch(const binaries::Binary& binary, const WheelFacts& wheel, const LibraryPool& pool);
};

}  // namespace cumatrix::checks
