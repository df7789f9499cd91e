#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// Dimension 0 is the innermost. Each enum has cuda.h's values.
namespace cumatrix::suite::tma {

constexpr int k_max_rank = 5;
/// The driver refuses a box that no multiprocessor could hold. Every GPU with TMA has room for this much.
constexpr std::uint64_t k_box_that_surely_fits = 96 * 1024;

enum class Type { u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz };
enum class Interleave { none, bytes_16, bytes_32 };
enum class Swizzle { none, bytes_32, bytes_64, bytes_128 };
enum class Fill { zero, nan };

constexpr int k_type_count = 13;

constexpr int size_of(Type type) {
  constexpr std::array k_sizes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  return k_sizes.at(static_cast<std::size_t>(type));
}
constexpr bool is_float(Type type) {
  return type >= Type::f16;
}
constexpr int span_of(Swizzle swizzle) {
  return 16 << static_cast<int>(swizzle);
}
std::string_view name_of(Type type);

/// The arguments of an encoder, but for the address. It need not be legal, so it has room for one
/// dimension too many.
struct MapSpec {
  Type type = Type::u8;
  int rank = 1;
  std::array<std::uint64_t, k_max_rank + 1> extents{1, 1, 1, 1, 1, 1};
  std::array<std::uint64_t, k_max_rank> strides{};  ///< In bytes, from dimension 1 on.
  /// For im2col only the first counts, as the channels of a pixel.
  std::array<std::uint32_t, k_max_rank + 1> box{1, 1, 1, 1, 1, 1};
  std::array<std::uint32_t, k_max_rank + 1> element_strides{1, 1, 1, 1, 1, 1};
  Interleave interleave = Interleave::none;
  Swizzle swizzle = Swizzle::none;
  int l2_promotion = 0;
  Fill fill = Fill::zero;

  bool im2col = false;
  std::array<int, k_max_rank - 1> lower{};  ///< The corners' offsets, from dimension 1 on.
  std::array<int, k_max_rank - 1> upper{};
  std::uint32_t pixels = 0;

  bool interleaved() const { return interleave != Interleave::none; }
  /// The bytes that one step along dimension 0 covers: an element or, with interleave, a whole slice.
  int unit() const { return interleaved() ? 16 * static_cast<int>(interleave) : size_of(type); }
  /// What the address and the strides must be multiples of.
  int alignment() const { return interleave == Interleave::bytes_32 ? 32 : 16; }
  /// All the elements within the box, whether or not a copy visits them.
  std::uint64_t box_bytes() const {
    std::uint64_t bytes = std::uint64_t{box[0]} * size_of(type);
    for (int d = 1; d < rank && !im2col; ++d) bytes *= box[d];
    return im2col ? bytes * pixels : bytes;
  }
};

std::string describe(const MapSpec& spec);

/// Asks the driver.
CUresult try_encode(CUtensorMap& map, const MapSpec& spec, CUdeviceptr address);
/// Throws Failure if the driver refuses.
void encode(CUtensorMap& map, const MapSpec& spec, CUdeviceptr address);

}  // namespace cumatrix::suite::tma
