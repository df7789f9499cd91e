#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "suite/random.hpp"

// What the kernels of kernels/memory*.cu must produce.
namespace cumatrix::suite {

Bytes model_pattern(std::uint64_t seed, std::size_t size);
Bytes model_step(ByteView from, std::uint32_t term);

constexpr std::size_t k_space_input_size = 4096;
/// load_and_store, for an input and a constant table of k_space_input_size bytes each.
Bytes model_spaces(ByteView input, ByteView constants, std::uint32_t shift);

constexpr std::size_t k_async_copy_size = 8192;
Bytes model_async_copy(ByteView input, std::uint8_t background);

/// As in the kernel, with the values that it starts from.
struct Totals {
  std::uint64_t wide_sum = 0;
  std::uint32_t sum = 0;
  std::int32_t least = INT32_MAX;
  std::uint32_t greatest = 0;
  std::uint32_t all_bits = UINT32_MAX;
  std::uint32_t any_bits = 0;
  std::uint32_t parity = 0;
  std::uint32_t count = 0;
  std::uint32_t product = 1;
  std::uint32_t exchanged = 0;
  std::uint32_t exchanged_sum = 0;
  float float_sum = 0;
  std::uint32_t unused = 0;

  /// Which value was exchanged last depends on the order of threads; its sum with the others does not.
  void settle();
};

/// Settled. The values are those of whole warps.
Totals model_totals(std::span<const std::uint32_t> values);

}  // namespace cumatrix::suite
