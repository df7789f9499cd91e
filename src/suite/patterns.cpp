#include "suite/patterns.hpp"

#include <algorithm>

#include "suite/memory/kernel_model.hpp"

namespace cumatrix::suite {
namespace {

Shape shape_for_bytes(std::size_t size, CUstream stream) {
  const auto blocks = static_cast<unsigned>(std::min<std::size_t>(size / 256 + 1, 4096));
  return {.grid = {blocks}, .block = {256}, .stream = stream};
}

}  // namespace

void write_pattern(Context& context, const Region& region, std::uint64_t seed, CUstream stream) {
  context.launch(context.kernel("memory", "write_pattern"), shape_for_bytes(region.size, stream),
                 region.address, std::uint64_t{region.size}, seed);
}

void step_bytes(Context& context, const Region& to, const Region& from, std::uint32_t term, CUstream stream) {
  context.launch(context.kernel("memory", "step_bytes"), shape_for_bytes(from.size, stream), to.address,
                 from.address, std::uint64_t{from.size}, term);
}

void expect_pattern(Context& context, const Region& region, std::uint64_t seed, std::string_view what) {
  context.expect_bytes(model_pattern(seed, region.size), download(context, region), what);
}

Region region_of(const Buffer& buffer) {
  return {.address = buffer.address(), .size = buffer.size()};
}

}  // namespace cumatrix::suite
