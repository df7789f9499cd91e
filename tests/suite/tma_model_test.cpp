#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <vector>

#include "suite/tma/copy_model.hpp"
#include "suite/tma/limits_model.hpp"
#include "suite/tma/reduce_model.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr int k_filled = -1;
using Placed = std::vector<std::pair<int, int>>;

/// Each chunk that a load writes: where it lands, and where in the tensor it came from.
Placed chunks_loaded(const Copy& copy) {
  constexpr std::uint32_t k_mark = 0x40000000;
  std::vector<std::uint32_t> tensor(1024);
  for (std::uint32_t i = 0; i < tensor.size(); ++i) tensor[i] = k_mark + 4 * i;
  std::vector<std::uint32_t> window(tile_shape(copy.map).window() / 4, 1);
  model_load(copy, bytes_of(tensor).data(), reinterpret_cast<std::uint8_t*>(window.data()));
  Placed placed;
  for (std::size_t i = 0; i < window.size(); i += 4) {
    if (window[i] != 1) placed.emplace_back(4 * i, window[i] == 0 ? k_filled : window[i] - k_mark);
  }
  return placed;
}

TEST(TmaModel, WalksABoxWithElementStridesAndEdges) {
  const MapSpec spec{.type = Type::u32,
                     .rank = 2,
                     .extents = {8, 4},
                     .strides = {48},
                     .box = {8, 5},
                     .element_strides = {3, 2}};
  EXPECT_EQ(chunks_loaded({.map = spec, .origin = {4, -1}}),
            (Placed{{0, k_filled}, {16, k_filled}, {32, 64}, {48, k_filled}, {64, 160}, {80, k_filled}}));
}

TEST(TmaModel, SwizzlesByAbsoluteAddressAndPadsNarrowRows) {
  const MapSpec spec{.type = Type::u32,
                     .rank = 2,
                     .extents = {8, 2},
                     .strides = {32},
                     .box = {8, 2},
                     .swizzle = Swizzle::bytes_128};
  EXPECT_EQ(chunks_loaded({.map = spec}), (Placed{{0, 0}, {16, 16}, {128, 48}, {144, 32}}));
  EXPECT_EQ(chunks_loaded({.map = spec, .shared_offset = 896}),
            (Placed{{96, 16}, {112, 0}, {128, 32}, {144, 48}}));
}

// The expected values of the next two are dumps from an H200.
TEST(TmaModel, TakesOneSliceOfChannelsWithInterleave) {
  const MapSpec spec{.type = Type::u64,
                     .rank = 5,
                     .extents = {3, 3, 1, 2, 1},
                     .strides = {64, 192, 208, 448},
                     .box = {2, 2, 1, 3, 1},
                     .interleave = Interleave::bytes_16,
                     .swizzle = Swizzle::bytes_32};
  EXPECT_EQ(chunks_loaded({.map = spec, .origin = {1, 1, 0, 1, 0}, .shared_offset = 128}),
            (Placed{{0, 304}, {16, 288}, {32, 368}, {48, 352}}));
}

TEST(TmaModel, StepsBy32BytesWithThatInterleave) {
  const MapSpec spec{.type = Type::u64,
                     .rank = 3,
                     .extents = {3, 3, 4},
                     .strides = {128, 384},
                     .box = {2, 1, 2},
                     .interleave = Interleave::bytes_32,
                     .swizzle = Swizzle::bytes_32};
  EXPECT_EQ(chunks_loaded({.map = spec, .origin = {0, 2, 0}, .shared_offset = 896}),
            (Placed{{0, 272}, {16, 256}, {32, 304}, {48, 288}, {64, 656}, {80, 640}, {96, 688}, {112, 672}}));
}

TEST(TmaModel, Im2colWrapsAtTheBoundingBoxIntoTheNextImage) {
  const MapSpec spec{.rank = 3,
                     .extents = {16, 3, 2},
                     .strides = {16, 64},
                     .box = {16},
                     .im2col = true,
                     .lower = {-1},
                     .upper = {-1},
                     .pixels = 5};
  const Copy copy{.map = spec, .action = Action::load_im2col, .origin = {0, 1, 0}};
  EXPECT_EQ(chunks_loaded(copy), (Placed{{0, 16}, {16, k_filled}, {32, 64}, {48, 80}, {64, k_filled}}));
  Copy shifted = copy;
  shifted.offsets = {1};
  EXPECT_EQ(chunks_loaded(shifted), (Placed{{0, 32}, {16, 64}, {32, 80}, {48, 96}, {64, k_filled}}));
}

TEST(TmaModel, FillsFromTheVeryElementButStoresWholeChunks) {
  const MapSpec spec{.type = Type::f16, .extents = {3}, .box = {16}, .fill = Fill::nan};
  Bytes counting(32);
  std::iota(counting.begin(), counting.end(), 1);
  Bytes window(32);
  model_load({.map = spec}, counting.data(), window.data());
  EXPECT_THAT(ByteView(window).first(10), testing::ElementsAre(1, 2, 3, 4, 5, 6, 0xF7, 0x7F, 0xF7, 0x7F));

  Bytes tensor(32);
  model_store({.map = spec, .action = Action::store}, counting.data(), tensor.data());
  std::fill(counting.begin() + 16, counting.end(), 0);
  EXPECT_EQ(tensor, counting);
}

TEST(TmaModel, RoundsTf32ToNearestEven) {
  EXPECT_EQ(round_to_tf32(0x3F801000), 0x3F800000U);
  EXPECT_EQ(round_to_tf32(0x3F803000), 0x3F804000U);
  EXPECT_EQ(round_to_tf32(0x3F801001), 0x3F802000U);
  EXPECT_EQ(round_to_tf32(0x7F7FFFFF), 0x7F800000U);
  EXPECT_EQ(round_to_tf32(0xFF800001), 0x7FFFE000U);
}

template <typename T>
T reduced(Action action, Type type, T old, T operand) {
  model_reduce({action, type}, bytes_of(std::vector<T>{operand}), reinterpret_cast<std::uint8_t*>(&old));
  return old;
}

TEST(TmaReduce, FollowsEachTypesArithmetic) {
  EXPECT_EQ(reduced(Action::add, Type::u32, 0xFFFFFFFFU, 2U), 1U);
  EXPECT_EQ(reduced(Action::min, Type::s32, 1, -1), -1);
  EXPECT_EQ(reduced(Action::min, Type::u32, 1, -1), 1);
  EXPECT_EQ(reduced<std::int64_t>(Action::max, Type::s64, -5, 3), 3);
  EXPECT_EQ(reduced(Action::add, Type::f32, 7.0F, -112.0F), -105.0F);
  EXPECT_EQ(reduced(Action::add, Type::f64, -3.0, 3.0), 0.0);
  EXPECT_EQ(reduced<std::uint16_t>(Action::add, Type::f16, 0x3C00, 0x4000), 0x4200);   // 1 + 2
  EXPECT_EQ(reduced<std::uint16_t>(Action::max, Type::bf16, 0xC000, 0xBF80), 0xBF80);  // -2, -1
  EXPECT_EQ(reduced(Action::inc, Type::u32, 4, 5), 5);
  EXPECT_EQ(reduced(Action::inc, Type::u32, 5, 5), 0);
  EXPECT_EQ(reduced(Action::dec, Type::u32, 0, 5), 5);
  EXPECT_EQ(reduced(Action::dec, Type::u32, 9, 5), 5);
  EXPECT_EQ(reduced(Action::dec, Type::u32, 5, 5), 4);
}

TEST(TmaLimits, NamesTheRuleThatIsBroken) {
  const MapSpec legal{
      .type = Type::f16, .rank = 3, .extents = {64, 8, 2}, .strides = {128, 1024}, .box = {64, 3, 1}};
  const auto rule_after = [&](const auto& change) {
    MapSpec spec = legal;
    change(spec);
    const Judgement judgement = judge(spec, 256, 90);
    return judgement.kind == Judgement::Kind::open ? "open" : judgement.rule;
  };
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.swizzle = Swizzle::bytes_128; }), "");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.swizzle = Swizzle::bytes_64; }),
            "the inner side fits the swizzle's span");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.box = {3, 64, 1}; }), "the inner side is a multiple of 16 B");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.box[1] = 256; }), "");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.box[1] = 257; }), "each side of the box is 1 to 256");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.extents[2] = 1ULL << 32; }), "");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.strides[1] = 1ULL << 40; }), "each stride is under 2^40");
  EXPECT_EQ(rule_after([](MapSpec& spec) { spec.interleave = Interleave::bytes_32; }), "open");
  EXPECT_EQ(judge(legal, 264, 90).kind, Judgement::Kind::illegal);
}

}  // namespace
}  // namespace cumatrix::suite::tma
