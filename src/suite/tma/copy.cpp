#include "suite/tma/copy.hpp"

#include <fmt/format.h>

#include "suite/tma/copy_model.hpp"

namespace cumatrix::suite::tma {

std::string_view name_of(Action action) {
  constexpr std::array k_names{"load", "im2col load", "store", "im2col store", "add", "min",
                               "max",  "inc",         "dec",   "and",          "or",  "xor"};
  return k_names.at(static_cast<std::size_t>(action));
}

Copy Copy::in_whole_tensor() const {
  Copy whole = *this;
  whole.skipped = {};
  for (int d = 0; d < k_max_rank; ++d) {
    whole.origin[d] += skipped[d];
    whole.map.extents[d] += skipped[d];
    if (map.im2col && d > 0 && d < map.rank - 1) whole.map.lower[d - 1] += skipped[d];
  }
  return whole;
}

std::uint64_t Copy::skipped_bytes() const {
  std::uint64_t bytes = static_cast<std::uint64_t>(skipped[0]) * map.unit();
  for (int d = 1; d < map.rank; ++d) bytes += skipped[d] * map.strides[d - 1];
  return bytes;
}

std::string describe(const Copy& part) {
  const Copy copy = part.in_whole_tensor();
  const int rank = copy.map.rank;
  std::string text = fmt::format("{} at [{}]", name_of(copy.action),
                                 fmt::join(copy.origin.begin(), copy.origin.begin() + rank, ", "));
  if (copy.action == Action::load_im2col) {
    text += fmt::format(" + [{}]", fmt::join(copy.offsets.begin(), copy.offsets.begin() + rank - 2, ", "));
  }
  if (copy.repeats > 1) text += fmt::format(" by {} blocks", copy.repeats);
  if (copy.mask != 1) text += fmt::format(" to blocks {:#b}", copy.mask);
  return fmt::format("{}, shared offset {}: {}", text, copy.shared_offset, describe(copy.map));
}

BlockJob job_of(const Copy& copy, std::uint32_t data_offset) {
  const TileShape tile = tile_shape(copy.map);
  return {.origin = copy.in_whole_tensor().origin,
          .offsets = copy.offsets,
          .action = copy.action,
          .rank = static_cast<std::uint16_t>(copy.map.rank),
          .mask = copy.mask,
          .shared_offset = copy.shared_offset,
          .barrier_bytes = tile.rows * tile.row_bytes,
          .window = tile.window(),
          .data_offset = data_offset};
}

}  // namespace cumatrix::suite::tma
