#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "suite/tma/map.hpp"

namespace cumatrix::suite::tma {

/// As kernels/tma_tensor.cu numbers them. From `add` on they are stores that reduce.
enum class Action : std::uint16_t {
  load,
  load_im2col,
  store,
  store_im2col,
  add,
  min,
  max,
  inc,
  dec,
  bit_and,
  bit_or,
  bit_xor
};

/// One tensor copy between global and shared memory.
struct Copy {
  MapSpec map;
  Action action = Action::load;
  std::array<int, k_max_rank> origin{};
  std::array<std::uint16_t, k_max_rank - 2> offsets{};  ///< Of an im2col load.
  /// How many positions the tensor has along each dimension before those that the rest of this describes.
  std::array<int, k_max_rank> skipped{};
  std::uint32_t shared_offset = 0;  ///< The tile's, from a multiple of 1024.
  /// How far from its address the tensor reaches, or at least the part of it that the box touches.
  std::uint32_t reach = 0;
  /// Where the tensor starts: for a load within the source, for a store after the guard.
  std::uint32_t base_offset = 0;
  std::uint16_t mask = 1;     ///< The blocks that a multicast goes to.
  std::uint16_t repeats = 1;  ///< How many blocks do this same reduction at once.

  bool loads() const { return action < Action::store; }
  bool reduces() const { return action >= Action::add; }
  /// The copy as the GPU is told of it, with the skipped positions counted.
  Copy in_whole_tensor() const;
  /// How far before the described part the whole tensor starts.
  std::uint64_t skipped_bytes() const;
};

std::string_view name_of(Action action);
std::string describe(const Copy& part);

/// What a block is told, as kernels/tma_tensor.cu has it.
struct BlockJob {
  std::array<int, k_max_rank> origin;
  std::array<std::uint16_t, k_max_rank - 2> offsets;
  Action action;
  std::uint16_t rank;
  std::uint16_t mask;
  std::uint32_t shared_offset;
  std::uint32_t barrier_bytes;
  std::uint32_t window;       ///< The bytes of shared memory, from the tile on, that are dumped or filled.
  std::uint32_t data_offset;  ///< Where in the kernel's data they go to or come from.
};
static_assert(sizeof(BlockJob) == 48);

/// A load's dump ends with this many bytes, which are zero if its barrier completed.
constexpr std::uint32_t k_trailer = 16;
constexpr std::uint32_t k_max_window = 24 * 1024;
/// With room to align by hand, and for the largest shared_offset.
constexpr std::uint32_t shared_bytes_for(std::uint32_t window) {
  return window + 2048;
}
constexpr unsigned k_job_threads = 128;

BlockJob job_of(const Copy& copy, std::uint32_t data_offset);

}  // namespace cumatrix::suite::tma
