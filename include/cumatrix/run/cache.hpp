#pragma once

#include <cstdint>

#include "cumatrix/base/files.hpp"

// The upkeep of the cache, safely beside the runs that use it. `cache` is as index::open_cache() gives it.
namespace cumatrix::run {

inline constexpr std::uint64_t k_default_cache_limit = 30'000'000'000;

struct CacheUsage {
  struct Part {
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  Part unpacked;
  Part downloads;
  Part answers;  ///< Of indexes: pages, metadata and the like.

  std::uint64_t bytes() const { return unpacked.bytes + downloads.bytes + answers.bytes; }
};

CacheUsage measure_cache(const Path& cache);
/// Removes what killed runs left, in the temporary folder too, and the trees that were replaced or edited.
void sweep_cache(const Path& cache);
/// Then drops what was used longest ago, until the rest is within `limit` bytes or in use.
void trim_cache(const Path& cache, std::uint64_t limit);

}  // namespace cumatrix::run
