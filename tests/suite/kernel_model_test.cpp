#include "suite/memory/kernel_model.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "suite/launch/argument_model.hpp"
#include "suite/launch/arithmetic_model.hpp"
#include "suite/launch/launch_model.hpp"

namespace cumatrix::suite {
namespace {

Bytes counting_bytes(std::size_t size) {
  Bytes bytes(size);
  std::iota(bytes.begin(), bytes.end(), 0);
  return bytes;
}

Bytes bytes_at(const Bytes& bytes, std::size_t offset, std::size_t count) {
  return {&bytes[offset], &bytes[offset] + count};
}

TEST(MemoryModels, ThePatternIsSplitMix64) {
  // Its first outputs for seed 0 are 0xE220A8397B1DCDAF and 0x6E789E6AA1B965F4.
  EXPECT_EQ(model_pattern(0, 10), (Bytes{0xAF, 0xCD, 0x1D, 0x7B, 0x39, 0xA8, 0x20, 0xE2, 0xF4, 0x65}));
}

TEST(MemoryModels, StepsDoNotCommute) {
  EXPECT_EQ(model_step(model_step(Bytes{0, 100}, 1), 2), (Bytes{5, 137}));
  EXPECT_EQ(model_step(model_step(Bytes{0, 100}, 2), 1), (Bytes{7, 139}));
}

TEST(MemoryModels, EachSpaceHasItsOwnPermutation) {
  const Bytes input = counting_bytes(k_space_input_size);
  const Bytes output = model_spaces(input, input, 30);
  ASSERT_EQ(output.size(), 31U * 1024);
  const std::size_t of_single_bytes = 30 * std::size_t{1024};
  EXPECT_EQ(bytes_at(output, of_single_bytes, 3), (Bytes{255, 254, 253}));
  EXPECT_EQ(bytes_at(output, of_single_bytes + 256, 3), (Bytes{30, 31, 32}));
  EXPECT_EQ(bytes_at(output, of_single_bytes + 512, 3), (Bytes{14, 15, 0}));
  EXPECT_EQ(bytes_at(output, of_single_bytes + 768, 3), (Bytes{1, 0, 3}));
}

TEST(MemoryModels, AnAsyncCopyPadsOnlyItsPartialSlotWithZeros) {
  const Bytes output = model_async_copy(counting_bytes(k_async_copy_size), 9);
  EXPECT_EQ(bytes_at(output, 64, 6), (Bytes{64, 65, 66, 67, 9, 9}));
  EXPECT_EQ(bytes_at(output, 112, 3), (Bytes{112, 0, 0}));
}

TEST(MemoryModels, TotalsOfAtomics) {
  Words values(128, 2);
  values[32] = 0xFFFFFFFF;
  const Totals totals = model_totals(values);
  EXPECT_EQ(totals.wide_sum, (0xFFFFFFFFULL + 254) * 256);
  EXPECT_EQ(totals.sum, 253U);
  EXPECT_EQ(totals.least, -1);
  EXPECT_EQ(totals.greatest, 0xFFFFFFFFU);
  EXPECT_EQ(totals.count, 28U);
  EXPECT_EQ(static_cast<std::int32_t>(totals.product), -27);
  EXPECT_EQ(totals.float_sum, 509.0F);
}

bool is_launchable(const Shape& shape) {
  const Dim3& grid = shape.grid;
  const Dim3& block = shape.block;
  return thread_count(shape) > 0 && block.x * block.y * block.z <= 1024 && block.z <= 64 &&
         grid.x <= 0x7FFFFFFF && std::max(grid.y, grid.z) <= 65535;
}

TEST(LaunchModels, ShapesAreOnTheSideOfTheLimitsThatTheyClaim) {
  for (const Shape& shape : edge_shapes()) EXPECT_TRUE(is_launchable(shape)) << describe(shape);
  for (const Shape& shape : illegal_shapes()) EXPECT_FALSE(is_launchable(shape)) << describe(shape);
  Random random(1);
  for (int i = 0; i < 2000; ++i) {
    const Shape shape = random_shape(random);
    ASSERT_TRUE(is_launchable(shape) && thread_count(shape) <= 8192) << describe(shape);
  }
}

TEST(LaunchModels, MarksTellEveryCoordinateApart) {
  const WideWords marks = model_marks({.grid = {2, 2, 2}, .block = {2, 2, 2}});
  ASSERT_EQ(marks.size(), 64U);
  std::uint64_t weight = 1;
  for (std::size_t thread = 1; thread < 64; thread *= 2, weight *= 1000003)
    EXPECT_EQ(marks[thread] - marks[0], weight);
  EXPECT_EQ(model_marks({.grid = {9}}, 8), WideWords{model_marks({.grid = {9}}).back()});
}

TEST(LaunchModels, APartialWarpSeesOnlyItsOwnLanes) {
  Words values(32, 2);
  values.insert(values.end(), {1, 5, 64, 7});
  const Words results = model_warps(values);
  EXPECT_THAT(Words(results.begin(), results.begin() + 8),
              testing::ElementsAre(2, 2, 0, 0, 1, 0xFFFFFFFF, 33, 1));
  EXPECT_THAT(Words(results.end() - 8, results.end()),
              testing::ElementsAre(1, 1, 0b1011, 1, 0, 0b1000, 33, 1));
}

TEST(LaunchModels, EachPhaseOfAGridSumBuildsOnTheLast) {
  EXPECT_EQ(model_grid_sum({10, 20}, 1), 70U);
  EXPECT_EQ(model_grid_sum({10, 20}, 2), 70U + 1 + 210 + 1);
}

TEST(LaunchModels, ClustersAlongYJoinBlocksThatAreNotNeighbours) {
  EXPECT_EQ(model_clusters({2, 2}, {1, 2}, Words{1, 2, 30, 40}),
            (Words{0, 2, 30, 30, 31, 0, 2, 40, 40, 42, 1, 2, 1, 1, 0, 1, 2, 2, 2, 0}));
}

TEST(ArgumentModel, PacksScalarsAtTheirOwnAlignment) {
  const std::vector<Bytes> arguments{{1}, {2, 2}, {3}, {4, 4, 4, 4}, Bytes(9, 5)};
  EXPECT_THAT(natural_offsets(arguments), testing::ElementsAre(0, 2, 4, 8, 12));
  EXPECT_EQ(pack_arguments({{1}, {2, 2}}, {0, 2}), (Bytes{1, 0xCD, 2, 2}));
}

TEST(ArgumentModel, NoArgumentCouldBeMistakenForADroppedOne) {
  Random random(1);
  for (const ArgumentCase& echo :
       {scalar_arguments(random), structure_arguments(random), block_argument(random, "k", 4088)}) {
    for (const Bytes& argument : echo.arguments)
      EXPECT_EQ(std::count(argument.begin(), argument.end(), 0), 0);
  }
}

TEST(ArithmeticModel, RoundsToTheNearestEvenHalf) {
  EXPECT_EQ(nearest_half(0), 0);
  EXPECT_EQ(nearest_half(-1), 0xBC00);
  EXPECT_EQ(nearest_half(2049), 0x6800);
  EXPECT_EQ(nearest_half(2051), 0x6802);
  EXPECT_EQ(nearest_half(65519), 0x7BFF);
  EXPECT_EQ(nearest_half(65520), 0x7C00);
  EXPECT_EQ(nearest_half(0x1p-25F), 0);
  EXPECT_EQ(nearest_half(0x1.8p-24F), 2);
  EXPECT_EQ(nearest_half(0x1.ffcp-15F), 0x0400);
}

TEST(ArithmeticModel, OperandsExposeUnfusedAndFlushedResults) {
  Random random(1);
  int unfused_differs = 0;
  int subnormal = 0;
  for (int i = 0; i < 1000; ++i) {
    const ArithmeticOperands operands = random_operands(random);
    const ArithmeticResults results = model_arithmetic(operands);
    const volatile float product = operands.narrow[0] * operands.narrow[1];
    unfused_differs += product + operands.narrow[2] != results.narrow[0];
    subnormal += std::fpclassify(results.narrow[1]) == FP_SUBNORMAL;
    for (const double result : results.wide) ASSERT_FALSE(std::isnan(result));
    for (const float result : results.narrow) ASSERT_FALSE(std::isnan(result));
  }
  EXPECT_GT(unfused_differs, 400);
  EXPECT_GT(subnormal, 100);
}

}  // namespace
}  // namespace cumatrix::suite
