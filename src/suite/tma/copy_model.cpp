#include "suite/tma/copy_model.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "suite/tma/reduce_model.hpp"

namespace cumatrix::suite::tma {
namespace {

/// The engine moves, swizzles and clips in pieces of this size.
constexpr int k_chunk = 16;

using Point = std::array<std::int64_t, k_max_rank>;

/// How many positions a tiled box visits along a dimension.
std::uint32_t steps_along(const MapSpec& spec, int dimension) {
  if (!spec.interleaved() && dimension == 0) return spec.box[0];
  // With interleave this dimension counts the slices of channels, and a box takes one whatever its side.
  if (spec.interleaved() && dimension == spec.rank - 2) return 1;
  return (spec.box[dimension] + spec.element_strides[dimension] - 1) / spec.element_strides[dimension];
}

/// Moves `at` to the box's next row: an odometer, whose wheels for im2col span the bounding box.
void next_row(const Copy& copy, Point& at) {
  const MapSpec& spec = copy.map;
  for (int d = 1; d < spec.rank; ++d) {
    at[d] += spec.element_strides[d];
    if (d == spec.rank - 1) return;
    if (spec.im2col) {
      if (at[d] < static_cast<std::int64_t>(spec.extents[d]) + spec.upper[d - 1]) return;
      at[d] = spec.lower[d - 1];
    } else {
      const bool one_slice = spec.interleaved() && d == spec.rank - 2;
      if (!one_slice && at[d] - copy.origin[d] < spec.box[d]) return;
      at[d] = copy.origin[d];
    }
  }
}

/// The row's offset in the tensor, or -1 if it lies outside.
std::int64_t row_offset(const Copy& copy, const Point& at) {
  std::int64_t offset = 0;
  for (int d = 1; d < copy.map.rank; ++d) {
    const std::int64_t position = at[d] + (d < copy.map.rank - 1 ? copy.offsets[d - 1] : 0);
    if (static_cast<std::uint64_t>(position) >= copy.map.extents[d]) return -1;
    offset += position * static_cast<std::int64_t>(copy.map.strides[d - 1]);
  }
  return offset;
}

/// Calls visit(offset in the window, offset in the tensor, how many of its bytes the tensor holds) for each
/// chunk.
template <typename Visit>
void for_each_chunk(const Copy& copy, const Visit& visit) {
  const MapSpec& spec = copy.map;
  const TileShape tile = tile_shape(spec);
  const std::uint32_t swizzled_bits = (1U << static_cast<int>(spec.swizzle)) - 1;
  const std::int64_t row_start = std::int64_t{copy.origin[0]} * spec.unit();
  const auto row_end = static_cast<std::int64_t>(spec.extents[0]) * spec.unit();
  const std::uint32_t piece = std::max(spec.unit(), k_chunk);
  const std::uint32_t skip = spec.interleaved() ? spec.element_strides[0] : 1;

  Point at{};
  std::copy(copy.origin.begin(), copy.origin.end(), at.begin());
  for (std::uint32_t row = 0; row < tile.rows; ++row, next_row(copy, at)) {
    const std::int64_t base = row_offset(copy, at);
    for (std::uint32_t column = 0; column < tile.row_bytes; column += k_chunk) {
      const std::uint32_t within_piece = column & (piece - 1);
      const std::int64_t byte = row_start + (column - within_piece) * skip + within_piece;
      const std::int64_t held =
          base < 0 || byte < 0 ? 0 : std::clamp<std::int64_t>(row_end - byte, 0, k_chunk);
      const std::uint32_t address = copy.shared_offset + row * tile.pitch + column;
      const std::uint32_t swizzled = address ^ ((address >> 7 & swizzled_bits) << 4);
      visit(swizzled - copy.shared_offset, base + byte, static_cast<int>(held));
    }
  }
}

}  // namespace

TileShape tile_shape(const MapSpec& spec) {
  TileShape tile{.rows = spec.im2col ? spec.pixels : 1, .row_bytes = steps_along(spec, 0) * spec.unit()};
  for (int d = 1; d < spec.rank && !spec.im2col; ++d) tile.rows *= steps_along(spec, d);
  const bool padded = spec.swizzle != Swizzle::none && !spec.interleaved();
  tile.pitch = padded ? span_of(spec.swizzle) : tile.row_bytes;
  return tile;
}

std::uint32_t round_to_tf32(std::uint32_t bits) {
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return 0x7FFFE000;
  return (bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU;
}

void model_load(const Copy& copy, const std::uint8_t* tensor, std::uint8_t* window) {
  std::array<std::uint16_t, k_chunk / 2> fill{};
  if (copy.map.fill == Fill::nan) fill.fill(0x7FF7);
  const bool rounds = copy.map.type >= Type::tf32;
  for_each_chunk(copy, [&](std::uint32_t to, std::int64_t from, int held) {
    if (held == k_chunk) {
      std::memcpy(window + to, tensor + from, k_chunk);
    } else {
      std::memcpy(window + to, fill.data(), k_chunk);
      if (held > 0) std::memcpy(window + to, tensor + from, held);
    }
    for (int i = 0; rounds && i < held; i += 4) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, window + to + i, 4);
      bits = round_to_tf32(bits);
      std::memcpy(window + to + i, &bits, 4);
    }
  });
}

void model_store(const Copy& copy, const std::uint8_t* window, std::uint8_t* tensor) {
  for_each_chunk(copy, [&](std::uint32_t from, std::int64_t to, int held) {
    // A chunk that the end of a row cuts is written whole.
    if (held == 0) return;
    if (!copy.reduces()) {
      std::memcpy(tensor + to, window + from, k_chunk);
      return;
    }
    for (int turn = 0; turn < copy.repeats; ++turn) {
      model_reduce({copy.action, copy.map.type}, {window + from, k_chunk}, tensor + to);
    }
  });
}

}  // namespace cumatrix::suite::tma
