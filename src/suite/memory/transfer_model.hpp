#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "suite/random.hpp"

// Cases of copies and fills, and what each must leave behind.
namespace cumatrix::suite {

/// Where a box of bytes lies, in the terms of CUDA_MEMCPY3D.
struct Placement {
  std::size_t offset = 0;  ///< Of the pointer that the driver is given.
  std::size_t pitch = 0;
  std::size_t rows = 0;  ///< In a slice.
  std::size_t x = 0, y = 0, z = 0;
};

/// A copy or, with `element` set, a fill. Its destination lies in a slot of its own, amid poison.
struct Transfer {
  std::size_t width = 0;  ///< In bytes.
  std::size_t height = 1;
  std::size_t depth = 1;
  Placement from;  ///< In the source that all copies share.
  Placement to;    ///< In the slot.
  unsigned element = 0;
  std::uint32_t value = 0;
  std::size_t slot = 0;  ///< Where the slot begins in the destination.
  std::size_t slot_size = 0;

  std::size_t bytes() const { return width * height * depth; }
  /// In the slot, just after the last byte that it writes.
  std::size_t end() const;
  std::string describe() const;
};

/// Transfers that run together, smallest first. Their slots tile the destination.
struct TransferBatch {
  std::vector<Transfer> transfers;
  std::size_t source_size = 0;
  std::size_t destination_size = 0;
};

enum class Sweep {
  /// A few of any shape.
  few,
  /// Every offset from 0 to 17, and sizes around each power of two up to 64 KiB.
  brief,
  /// Every pair of those offsets, every size up to 324 bytes, and powers of two up to 1 MiB; two larger.
  full,
};

TransferBatch linear_copies(Random& random, Sweep sweep);
/// Pitches are multiples of `pitch_unit`; `dimensions` is 2 or 3.
TransferBatch pitched_copies(Random& random, int dimensions, std::size_t pitch_unit,
                             Sweep sweep = Sweep::full);
/// `element` is 1, 2 or 4 bytes.
TransferBatch linear_fills(Random& random, unsigned element, Sweep sweep = Sweep::full);
TransferBatch pitched_fills(Random& random, unsigned element, Sweep sweep = Sweep::full);

/// No batch needs a larger source.
constexpr std::size_t k_transfer_source_size = (4 << 20) + (64 << 10);

/// Random bytes of which none is poison, so that any byte left out shows.
Bytes transfer_source(Random& random, std::size_t size);

/// The transfer's slot after it has run.
void model_slot(const Transfer& transfer, ByteView source, Bytes& slot);

}  // namespace cumatrix::suite
