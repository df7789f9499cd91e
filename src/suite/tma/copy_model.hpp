#pragma once

#include <cstdint>

#include "suite/tma/copy.hpp"

// What the copy engine does, on the host. docs/tma.md lists the rules here that NVIDIA does not document.
namespace cumatrix::suite::tma {

/// A box as it lies in shared memory, before swizzling.
struct TileShape {
  std::uint32_t rows = 0;
  std::uint32_t row_bytes = 0;
  std::uint32_t pitch = 0;

  /// The lines of 128 bytes that it touches, and a guard.
  std::uint32_t window() const { return (rows * pitch + 127) / 128 * 128 + 32; }
};

TileShape tile_shape(const MapSpec& spec);

/// Changes the bytes of `window` that the load writes, and no others.
void model_load(const Copy& copy, const std::uint8_t* tensor, std::uint8_t* window);

/// Changes the bytes of `tensor` that the store or reduction writes, and no others.
void model_store(const Copy& copy, const std::uint8_t* window, std::uint8_t* tensor);

/// What a load of a TF32 type makes of a float's bits.
std::uint32_t round_to_tf32(std::uint32_t bits);

}  // namespace cumatrix::suite::tma
