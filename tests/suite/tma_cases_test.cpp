#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <set>

#include "suite/tma/batch.hpp"
#include "suite/tma/copy_cases.hpp"
#include "suite/tma/copy_model.hpp"
#include "suite/tma/limits_model.hpp"
#include "suite/tma/variation_cases.hpp"

namespace cumatrix::suite::tma {
namespace {

/// What would fault on a GPU, or make a case depend on memory that is not its own.
void expect_safe(const Copy& copy) {
  SCOPED_TRACE(describe(copy));
  ASSERT_EQ(judge(copy.map, copy.base_offset, 90).rule, "");
  ASSERT_EQ(std::int64_t{copy.origin[0]} * copy.map.unit() % 16, 0);
  for (int d = 0; d < copy.map.rank; ++d) ASSERT_TRUE(copy.loads() || copy.origin[d] >= 0);

  // Ones in the tensor and twos after it: a load must bring no two.
  const std::uint32_t window = tile_shape(copy.map).window();
  ASSERT_LE(window, k_max_window);
  Bytes tensor(2 * copy.reach + 4096, 2);
  std::memset(tensor.data(), 1, copy.reach);
  Bytes tile(window);
  model_load(copy, tensor.data(), tile.data());
  ASSERT_EQ(std::memchr(tile.data(), 2, window), nullptr);
}

TEST(TmaCases, EachLegalFormComesOutAsAsked) {
  Random random(1);
  for (const Form& form : legal_forms()) {
    const Copy copy = make_tiled(random, form, Action::load, 16 * 1024);
    ASSERT_EQ(form_of(copy), form) << describe(copy);
    ASSERT_LE(copy.reach, 16U * 1024);
  }
}

TEST(TmaCases, AreSafeToIssue) {
  Random random(2);
  for (int i = 0; i < 3000 && !HasFailure(); ++i) {
    expect_safe(make_any_tiled(random));
    expect_safe(make_im2col(random, i % 2 ? Action::load_im2col : Action::store_im2col));
  }
}

TEST(TmaCases, VariationsAreSafeToIssueAndReachTheirLimits) {
  constexpr std::uint64_t k_room = (std::uint64_t{1} << 32) + (1 << 20);
  Random random(6);
  std::set<std::string> seen;
  for (int i = 0; i < 3000 && !HasFailure(); ++i) {
    const Copy turned = transposed(random, make_any_copy(random));
    expect_safe(turned);
    if (turned.map.rank > 2 && turned.map.strides[0] > turned.map.strides[1]) seen.insert("transposed");

    const Copy wide = dilated(random, make_im2col(random, Action::load_im2col));
    expect_safe(wide);
    const int limit = corner_limit(wide.map.rank);
    for (int d = 1; d < wide.map.rank - 1; ++d) {
      ASSERT_GE(wide.origin[d], wide.map.lower[d - 1]);
      ASSERT_LT(wide.origin[d], static_cast<int>(wide.map.extents[d]) + wide.map.upper[d - 1]);
      ASSERT_LT(wide.offsets[d - 1], 2 * limit);
    }
    if (wide.map.lower[0] == -limit) seen.insert("lowest corner");
    if (wide.map.upper[0] == limit - 1) seen.insert("highest corner");

    const Copy plain = i % 4 ? make_tiled(random, random_form(random), Action::load)
                             : make_im2col(random, Action::load_im2col);
    const Copy far = far_into_tensor(random, plain, k_room);
    expect_safe(far);
    const Copy whole = far.in_whole_tensor();
    ASSERT_LE(far.skipped_bytes(), k_room);
    ASSERT_EQ(judge(whole.map, far.base_offset - far.skipped_bytes(), 90).rule, "") << describe(far);
    for (int d = 0; d < far.map.rank; ++d) ASSERT_GE(whole.origin[d], far.origin[d]);
    if (far.skipped[0] > 1 << 24) seen.insert("long row");
    if (far.map.strides[0] >> 32 != 0) seen.insert("long stride");
  }
  EXPECT_EQ(seen.size(), 5U);
}

TEST(TmaCases, AFarCopyReadsTheSameBytesOfItsWholeTensor) {
  constexpr std::uint64_t k_room = 1 << 20;
  Random random(7);
  const Bytes memory = random.bytes(k_room + k_max_load_reach);
  for (int i = 0; i < 1000; ++i) {
    const Copy plain = i % 2 ? make_tiled(random, random_form(random), Action::load)
                             : make_im2col(random, Action::load_im2col);
    const Copy far = far_into_tensor(random, plain, k_room);
    Bytes of_part(tile_shape(far.map).window());
    Bytes of_whole = of_part;
    model_load(far, &memory[k_room], of_part.data());
    model_load(far.in_whole_tensor(), &memory[k_room - far.skipped_bytes()], of_whole.data());
    ASSERT_EQ(of_part, of_whole) << describe(far);
  }
}

TEST(TmaCases, ReachEveryTripleAndTheLongestSides) {
  Random random(3);
  std::map<std::size_t, Form> seen;
  std::set<int> dimensions_of_256;
  for (int i = 0; i < 60'000; ++i) {
    const Copy copy = make_any_tiled(random);
    seen.emplace(form_of(copy).number(), form_of(copy));
    for (int d = 0; d < copy.map.rank; ++d) {
      if (copy.map.box[d] == 256) dimensions_of_256.insert(d);
    }
  }
  std::vector<Form> forms;
  for (const auto& [number, form] : seen) forms.push_back(form);
  EXPECT_EQ(count_triples(forms), count_triples(legal_forms()));
  EXPECT_EQ(dimensions_of_256.size(), 5U);
}

TEST(TmaCases, TriplesAreCountedOnce) {
  // 20 ways to choose three of six factors, and 10 of them hold the one that differs.
  EXPECT_EQ(count_triples({Form{}, Form{}}), 20U);
  EXPECT_EQ(count_triples({Form{}, Form{.rank = 2}}), 30U);
  // 20 pairs of type and fill, 4 edges, and 2 x 4 + 3 x 9 layouts.
  EXPECT_EQ(legal_forms().size(), 20U * 4 * 35);
}

TEST(TmaCases, ProposalsBreakEachRuleAndOftenNone) {
  Random random(4);
  std::map<std::string_view, int> broken;
  for (int i = 0; i < 8192; ++i) {
    const Proposal proposal = propose_near_limit(random);
    const Judgement judgement = judge(proposal.spec, proposal.misalignment, 90);
    if (judgement.kind != Judgement::Kind::open) ++broken[judgement.rule];
  }
  EXPECT_GT(broken[""], 3000);
  EXPECT_EQ(broken.size(), 16U);
}

class TmaBatch : public testing::Test {
protected:
  TmaBatch() {
    batch.add(10, {.map = {.extents = {64}, .box = {64}}, .reach = 64}, random);
    batch.add(11, {.map = {.extents = {16}, .box = {16}}, .reach = 16}, random);
    batch.add(12, {.map = {.extents = {32}, .box = {32}}, .action = Action::store, .reach = 32}, random);
    batch.apply_model();
    actual.assign(batch.data().begin(), batch.data().end());
  }

  std::uint8_t& output_of(std::size_t entry, std::size_t byte) {
    return actual[batch.entries()[entry].job.data_offset + byte];
  }

  Random random{5};
  Bytes source = Bytes(64, 7);
  Batch batch{source};
  Bytes actual;
};

TEST_F(TmaBatch, ReportsTheSmallestCaseAndItsFirstWrongByte) {
  EXPECT_FALSE(batch.compare(actual));
  output_of(0, 0) = output_of(1, 3) = output_of(1, 9) = 0;
  EXPECT_EQ(batch.compare(actual)->message,
            "case 11: load at [0], shared offset 0: u8, extents [16], box [16]\n"
            "shared memory: byte 3 of 160 is 0x00, expected 0x07 (2 bytes differ)");
}

TEST_F(TmaBatch, SaysWhenABarrierStuck) {
  output_of(0, 160) = 0xFF;
  EXPECT_EQ(batch.compare(actual)->message,
            "case 10: load at [0], shared offset 0: u8, extents [64], box [64]\n"
            "the barrier did not count 64 bytes; shared memory: as expected");
}

TEST_F(TmaBatch, SeesAnyOneChangedByte) {
  for (std::uint8_t& byte : actual) {
    byte ^= 1;
    ASSERT_TRUE(batch.compare(actual)) << &byte - actual.data();
    byte ^= 1;
  }
}

}  // namespace
}  // namespace cumatrix::suite::tma
