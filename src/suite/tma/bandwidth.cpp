#include <fmt/format.h>

#include <algorithm>

#include "suite/buffer.hpp"
#include "suite/resources.hpp"
#include "suite/tma/checks.hpp"
#include "suite/tma/map.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::string_view k_stream_unit = "tma_bulk";
// A tile is 4 rows of 256 words, as in the kernel.
constexpr std::uint32_t k_row_words = 256;
constexpr std::uint32_t k_tile_rows = 4;
constexpr std::size_t k_tile_bytes = std::size_t{k_row_words} * k_tile_rows * 4;
constexpr int k_timed_copies = 11;

/// The tile at `offset`, as tma_pattern writes it: SplitMix64's outputs, one after another.
Bytes pattern_at(std::uint64_t seed, std::size_t offset) {
  std::vector<std::uint64_t> words(k_tile_bytes / 8);
  std::generate(words.begin(), words.end(), [next = seed + offset / 8]() mutable { return mix(next++); });
  const ByteView bytes = bytes_of(words);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void check_bandwidth(Context& context) {
  std::size_t available = 0;
  std::size_t total = 0;
  driver().mem_get_info(&available, &total);
  const std::size_t size = std::min(k_gib, available / 4 / k_mib * k_mib);
  const Buffer source(context, size);
  const Buffer target(context, size);
  const Buffer wrong_words(context, Bytes(4));

  const MapSpec spec{.type = Type::u32,
                     .rank = 2,
                     .extents = {k_row_words, size / (k_row_words * 4)},
                     .strides = {k_row_words * 4},
                     .box = {k_row_words, k_tile_rows}};
  CUtensorMap from;
  CUtensorMap to;
  encode(from, spec, source.address());
  encode(to, spec, target.address());

  const Shape each_word{.grid = {static_cast<unsigned>(size / 8 / 256)}, .block = {256}};
  const Shape each_tile{.grid = {static_cast<unsigned>(size / k_tile_bytes)}, .block = {32}};
  CUfunction copy = context.kernel(k_stream_unit, "tma_copy");
  context.launch(context.kernel(k_stream_unit, "tma_pattern"), each_word, source.address(), context.seed());
  const double tma_seconds = context.time(k_timed_copies, [&] { context.launch(copy, each_tile, from, to); });

  // The GPU compares all of it, and the host a sample.
  context.launch(context.kernel(k_stream_unit, "tma_count_wrong"), each_word, target.address(),
                 context.seed(), wrong_words.address());
  wrong_words.expect(Bytes(4), "the count of wrong words in the copy");
  const std::size_t anywhere = context.random().below(each_tile.grid.x) * k_tile_bytes;
  for (const std::size_t offset : {std::size_t{0}, anywhere, size - k_tile_bytes}) {
    context.expect_bytes(
        pattern_at(context.seed(), offset),
        download(context, {MemoryKind::device, target.address() + offset, nullptr, k_tile_bytes}),
        fmt::format("the tile at byte {}", offset));
  }

  const double driver_seconds = context.time(k_timed_copies, [&] {
    driver().memcpy_dtod_async(target.address(), source.address(), size, context.stream());
  });
  const double moved = 2e-9 * static_cast<double>(size);
  context.count(1);
  context.figure("TMA copy", moved / tma_seconds, "GB/s");
  context.figure("driver copy", moved / driver_seconds, "GB/s");
  context.figure("TMA copy against the driver's", 100 * driver_seconds / tma_seconds, "%");
}

}  // namespace cumatrix::suite::tma
