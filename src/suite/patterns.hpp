#pragma once

#include <cstdint>
#include <string_view>

#include "suite/buffer.hpp"
#include "suite/resources.hpp"

// Kernels that write and change bytes in any kind of memory. A null stream is the context's.
namespace cumatrix::suite {

/// Leaves model_pattern(seed) in `region`.
void write_pattern(Context& context, const Region& region, std::uint64_t seed, CUstream stream = nullptr);
/// Leaves model_step(from, term) in `to`, which may be `from`.
void step_bytes(Context& context, const Region& to, const Region& from, std::uint32_t term,
                CUstream stream = nullptr);
/// Waits for the context's stream, and compares `region` with model_pattern(seed).
void expect_pattern(Context& context, const Region& region, std::uint64_t seed, std::string_view what);

Region region_of(const Buffer& buffer);

}  // namespace cumatrix::suite
