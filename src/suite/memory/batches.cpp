// Batches of copies whose ranges touch or share a source, and whose attributes change along the batch.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "suite/buffer.hpp"
#include "suite/memory/checks.hpp"
#include "suite/memory/transfer_model.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::size_t k_pieces_size = 256 * k_kib;

struct Pieces {
  std::vector<CUdeviceptr> to;
  std::vector<CUdeviceptr> from;
  std::vector<std::size_t> sizes;
};

/// Each piece may begin, on either side, where the last one ended, or read what that one read.
Pieces random_pieces(Random& random, const Region& from, const Region& to, ByteView source, Bytes& model) {
  Pieces pieces;
  std::size_t read = 0;
  std::size_t written = 0;
  std::size_t size = 1;
  for (int left = random.between(1, random.pick({4, 12, 60})); left > 0; --left) {
    if (!random.one_in(3))
      size = random.pick<std::size_t>({1 + random.below(2000), 256 * (1 + random.below(8))});
    if (random.one_in(2)) read = random.one_in(4) ? 0 : random.below(k_pieces_size / 2);
    if (!pieces.from.empty() && random.one_in(5)) read = pieces.from.back() - from.address;
    if (random.one_in(2)) written += random.below(2000);
    pieces.from.push_back(from.address + read);
    pieces.to.push_back(to.address + written);
    pieces.sizes.push_back(size);
    std::memcpy(&model[written], &source[read], size);
    read += size;
    written += size;
  }
  if (random.one_in(3)) {
    std::ranges::reverse(pieces.from);
    std::ranges::reverse(pieces.to);
    std::ranges::reverse(pieces.sizes);
  }
  return pieces;
}

void check_pieces(Context& context, Case& current, const Region& from, const Region& to,
                  const Region& ballast) {
  const Driver& cu = driver();
  Random& random = current.random;
  const Bytes source = transfer_source(random, k_pieces_size);
  upload(context, from, source);
  poison(context, to);
  Bytes model(k_pieces_size, k_poison);
  Pieces pieces = random_pieces(random, from, to, source, model);
  const std::size_t count = pieces.sizes.size();

  const bool lent = from.host && current.index % 3 == 0;
  std::vector<CUmemcpyAttributes> attributes;
  std::vector<std::size_t> firsts;
  for (std::size_t first = 0; first < count; first += 1 + random.below(count / 2 + 1)) {
    firsts.push_back(first);
    const auto order = random.pick({CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, CU_MEMCPY_SRC_ACCESS_ORDER_ANY});
    attributes.push_back(
        {.srcAccessOrder = lent ? CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL : order,
         .flags = random.pick({CU_MEMCPY_FLAG_DEFAULT, CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE})});
  }
  const bool newer = cu.memcpy_batch_async_v2 && current.index % 2 == 0;
  current.description =
      fmt::format("a batch of CUDA {} of {} copies from {} to {} memory, with {} attributes{}",
                  newer ? "13.0" : "12.8", count, name_of(from.kind), name_of(to.kind), firsts.size(),
                  lent ? ", whose source lasts only for the call" : "");
  current.size = count;
  // The stream is busy, so a copy that leaves the source for later finds it changed.
  for (int left = lent ? 16 : 0; left > 0; --left)
    cu.memset_d8_async(ballast.address, 0, ballast.size, context.stream());
  std::size_t failed = 0;
  newer ? cu.memcpy_batch_async_v2(pieces.to.data(), pieces.from.data(), pieces.sizes.data(), count,
                                   attributes.data(), firsts.data(), firsts.size(), context.stream())
        : cu.memcpy_batch_async(pieces.to.data(), pieces.from.data(), pieces.sizes.data(), count,
                                attributes.data(), firsts.data(), firsts.size(), &failed, context.stream());
  if (lent) poison(context, from);
  context.expect_bytes(model, download(context, to), "the destination");
}

}  // namespace

void check_batches_of_pieces(Context& context) {
  Resources resources(context);
  const Region ballast = resources.allocate(MemoryKind::device, 32 * k_mib);
  const auto take = [&](MemoryKind kind) { return resources.allocate(kind, k_pieces_size); };
  const Region device = take(MemoryKind::device);
  const Region pinned = take(MemoryKind::pinned);
  for (const auto& ends : {std::pair(take(MemoryKind::device), device), std::pair(pinned, device),
                           std::pair(device, pinned), std::pair(take(MemoryKind::pageable), device)}) {
    context.for_cases(
        12, [&](Case& current) { check_pieces(context, current, ends.first, ends.second, ballast); });
  }
}

}  // namespace cumatrix::suite
