#include "suite/memory/transfer_model.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <utility>

#include "suite/buffer.hpp"

namespace cumatrix::suite {
namespace {

std::vector<TransferBatch> every_kind_of_batch(std::uint64_t seed) {
  Random random(seed);
  std::vector<TransferBatch> batches{linear_copies(random, Sweep::brief), linear_copies(random, Sweep::full),
                                     pitched_copies(random, 2, 1), pitched_copies(random, 2, 512),
                                     pitched_copies(random, 3, 1)};
  for (const unsigned element : {1U, 2U, 4U}) {
    batches.push_back(linear_fills(random, element));
    batches.push_back(pitched_fills(random, element));
  }
  return batches;
}

TEST(TransferModel, CopiesABoxBetweenDifferentPitches) {
  const Bytes source{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18};
  const Transfer copy{.width = 2,
                      .height = 2,
                      .depth = 2,
                      .from = {.offset = 1, .pitch = 3, .rows = 3, .x = 1, .y = 1},
                      .to = {.offset = 1, .pitch = 2, .rows = 3},
                      .slot_size = 12};
  Bytes slot;
  model_slot(copy, source, slot);
  EXPECT_EQ(slot, (Bytes{k_poison, 5, 6, 8, 9, k_poison, k_poison, 14, 15, 17, 18, k_poison}));
  EXPECT_EQ(copy.describe(),
            "2x2x2 bytes from offset 1, pitch 3, 3 rows a slice, origin 1,1,0 to offset 1, pitch 2, 3 rows a "
            "slice, "
            "which is byte 1 of the guarded range");
}

TEST(TransferModel, FillsRowsWithWholeElements) {
  const Transfer fill{
      .width = 6, .height = 2, .to = {.pitch = 8}, .element = 2, .value = 0x0201, .slot_size = 15};
  Bytes slot;
  model_slot(fill, {}, slot);
  EXPECT_EQ(slot, (Bytes{1, 2, 1, 2, 1, 2, k_poison, k_poison, 1, 2, 1, 2, 1, 2, k_poison}));
}

TEST(TransferCases, AFullSweepHasEveryPairOfOffsetsAndEverySmallSize) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    std::set<std::pair<std::size_t, std::size_t>> offsets;
    std::set<std::size_t> sizes;
    for (const Transfer& copy : linear_copies(random, Sweep::full).transfers) {
      offsets.emplace(copy.from.offset % 512, copy.to.offset % 512);
      sizes.insert(copy.width);
    }
    EXPECT_EQ(offsets.size(), 18U * 18);
    EXPECT_EQ(std::distance(sizes.begin(), sizes.upper_bound(324)), 325);
    EXPECT_THAT(sizes, testing::IsSupersetOf({4095U, 4096U, 4097U, 65537U, 1048575U, 1048577U}));
  }
}

TEST(TransferCases, AreLegalAndGuardedAndComeSmallestFirst) {
  const auto is_legal = [](const Transfer& transfer, const Placement& place, std::size_t room) {
    const std::size_t rows = (place.z + transfer.depth - 1) * place.rows + place.y + transfer.height - 1;
    return place.offset + rows * place.pitch + place.x + transfer.width < room &&
           (place.pitch == 0 || place.x + transfer.width <= place.pitch) &&
           (place.rows == 0 || place.y + transfer.height <= place.rows);
  };
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    for (const TransferBatch& batch : every_kind_of_batch(seed)) {
      ASSERT_LE(batch.source_size, k_transfer_source_size);
      std::size_t end = 0;
      std::size_t previous = 0;
      for (const Transfer& transfer : batch.transfers) {
        ASSERT_EQ(transfer.slot, std::exchange(end, end + transfer.slot_size));
        ASSERT_GE(transfer.bytes(), std::exchange(previous, transfer.bytes()));
        ASSERT_TRUE(is_legal(transfer, transfer.to, transfer.slot_size - 256)) << transfer.describe();
        ASSERT_TRUE(transfer.element == 0
                        ? is_legal(transfer, transfer.from, batch.source_size)
                        : (transfer.width | transfer.to.offset | transfer.to.pitch) % transfer.element == 0)
            << transfer.describe();
      }
      ASSERT_EQ(end, batch.destination_size);
    }
  }
}

TEST(TransferCases, WriteNoPoisonSoThatAMissingByteAlwaysShows) {
  Random random(1);
  const Bytes source = transfer_source(random, k_transfer_source_size);
  Bytes slot;
  for (const TransferBatch& batch : every_kind_of_batch(1)) {
    for (const Transfer& transfer : batch.transfers) {
      if (transfer.slot_size > 8192) continue;
      model_slot(transfer, source, slot);
      const auto untouched = static_cast<std::size_t>(std::count(slot.begin(), slot.end(), k_poison));
      ASSERT_EQ(slot.size() - untouched, transfer.bytes()) << transfer.describe();
    }
  }
}

}  // namespace
}  // namespace cumatrix::suite
