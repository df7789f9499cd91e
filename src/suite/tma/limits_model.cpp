#include "suite/tma/limits_model.hpp"

#include <algorithm>
#include <array>

#include "suite/tma/copy_cases.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::uint64_t k_max_extent = std::uint64_t{1} << 32;
constexpr std::uint64_t k_stride_limit = std::uint64_t{1} << 40;
constexpr int k_blackwell_types = 16;
constexpr int k_blackwell_swizzles = 7;

Judgement illegal(std::string_view rule) {
  return {Judgement::Kind::illegal, rule};
}

Judgement open_question(std::string_view rule) {
  return {Judgement::Kind::open, rule};
}

template <typename Values, typename Test>
bool any_of_first(const Values& values, int count, const Test& test) {
  return std::any_of(values.begin(), values.begin() + count, test);
}

Judgement judge_kinds(const MapSpec& spec, int sm) {
  const int type = static_cast<int>(spec.type);
  const int swizzle = static_cast<int>(spec.swizzle);
  if (type >= k_blackwell_types || swizzle >= k_blackwell_swizzles ||
      spec.interleave > Interleave::bytes_32 || spec.l2_promotion > 3 || spec.fill > Fill::nan) {
    return illegal("each enum has one of its values");
  }
  if (type >= k_type_count || spec.swizzle > Swizzle::bytes_128) {
    const std::string_view rule = "packed types and atom swizzles need compute capability 10.0";
    return sm < 100 ? illegal(rule) : open_question(rule);
  }
  if (spec.rank < (spec.interleaved() || spec.im2col ? 3 : 1) || spec.rank > k_max_rank) {
    return illegal("the rank is 1 to 5, and at least 3 with interleave or im2col");
  }
  if (spec.fill == Fill::nan && !is_float(spec.type)) return illegal("NaN fill needs a float type");
  return {};
}

Judgement judge_tensor(const MapSpec& spec, std::uint64_t address) {
  if (address % spec.alignment() != 0)
    return illegal("the address is a multiple of 16, or of a 32 B interleave");
  if (any_of_first(spec.extents, spec.rank,
                   [](auto extent) { return extent == 0 || extent > k_max_extent; })) {
    return illegal("each extent is 1 to 2^32");
  }
  if (any_of_first(spec.strides, spec.rank - 1,
                   [&](auto stride) { return stride % spec.alignment() != 0; })) {
    return illegal("each stride is a multiple of 16, or of a 32 B interleave");
  }
  if (any_of_first(spec.strides, spec.rank - 1, [](auto stride) { return stride >= k_stride_limit; })) {
    return illegal("each stride is under 2^40");
  }
  if (any_of_first(spec.element_strides, spec.rank, [](auto step) { return step == 0 || step > 8; })) {
    return illegal("each element stride is 1 to 8");
  }
  return {};
}

Judgement judge_corners(const MapSpec& spec) {
  if (spec.pixels > 1024) return illegal("a column has at most 1024 pixels");
  const int limit = corner_limit(spec.rank);
  const auto too_far = [&](int offset) { return offset < -limit || offset >= limit; };
  if (any_of_first(spec.lower, spec.rank - 2, too_far) || any_of_first(spec.upper, spec.rank - 2, too_far)) {
    return illegal("a corner's offsets fit 16, 8 or 5 bits, by rank");
  }
  if (any_of_first(spec.extents, spec.rank, [](auto extent) { return extent > k_max_extent / 4; })) {
    return open_question("the driver sizes the bounding box in signed 32 bits");
  }
  for (int i = 0; i < spec.rank - 2; ++i) {
    // With interleave the channels come next to last, and the image's dimensions first.
    const auto extent = static_cast<std::int64_t>(spec.extents[spec.interleaved() ? i : i + 1]);
    if (extent + spec.upper[i] <= spec.lower[i]) return illegal("the bounding box is not empty");
  }
  if (spec.pixels == 0 || spec.box[0] == 0) return open_question("cuda.h allows a column of nothing");
  return {};
}

Judgement judge_box(const MapSpec& spec) {
  const int sides = spec.im2col ? 1 : spec.rank;
  if (any_of_first(spec.box, sides, [&](auto side) { return side > 256 || (side == 0 && !spec.im2col); })) {
    return illegal("each side of the box is 1 to 256");
  }
  const int inner = static_cast<int>(spec.box[0]) * size_of(spec.type);
  if (!spec.interleaved() && spec.swizzle != Swizzle::none && inner > span_of(spec.swizzle)) {
    return illegal("the inner side fits the swizzle's span");
  }
  if (inner % 16 != 0) {
    // cuda.h asks this only of tiled maps without interleave; drivers ask it of all.
    const std::string_view rule = "the inner side is a multiple of 16 B";
    return spec.interleaved() || spec.im2col ? open_question(rule) : illegal(rule);
  }
  if (spec.interleave == Interleave::bytes_32 && spec.swizzle != Swizzle::bytes_32) {
    return open_question("cuda.h ties 32 B interleave to 32 B swizzle, and drivers do not");
  }
  return spec.box_bytes() > k_box_that_surely_fits ? open_question("the box fits a multiprocessor")
                                                   : Judgement{};
}

void move_corner(MapSpec& spec, Random& random) {
  const int limit = corner_limit(spec.rank);
  const std::uint32_t side = random.below(spec.rank - 2);
  if (random.one_in(3)) {
    spec.lower[side] = static_cast<int>(spec.extents[side + 1]) + spec.upper[side] + random.between(-1, 1);
    return;
  }
  std::fill_n(spec.extents.begin() + 1, spec.rank - 2, 4 * limit);
  (random.one_in(2) ? spec.lower : spec.upper)[side] = random.pick({-limit - 1, -limit, limit - 1, limit});
}

}  // namespace

int corner_limit(int rank) {
  constexpr std::array k_limits{32768, 128, 16};
  return k_limits.at(rank - 3);
}

Judgement judge(const MapSpec& spec, std::uint64_t address, int sm) {
  // The other rules cannot be applied to a type or rank that does not exist.
  if (const Judgement kinds = judge_kinds(spec, sm); kinds.kind != Judgement::Kind::legal) return kinds;
  const std::array parts{judge_tensor(spec, address), judge_box(spec),
                         spec.im2col ? judge_corners(spec) : Judgement{}};
  for (const auto kind : {Judgement::Kind::illegal, Judgement::Kind::open}) {
    for (const Judgement& part : parts) {
      if (part.kind == kind) return part;
    }
  }
  return {};
}

Proposal propose_near_limit(Random& random) {
  Proposal proposal{random.one_in(3) ? make_im2col(random, Action::load_im2col).map
                                     : make_tiled(random, random_form(random), Action::load).map};
  MapSpec& spec = proposal.spec;
  const std::uint32_t side = random.below(spec.rank);
  const std::uint32_t chunk = 16 / size_of(spec.type);
  switch (random.below(spec.im2col ? 16 : 12)) {
    case 0: spec.type = static_cast<Type>(random.below(k_blackwell_types)); break;
    case 1: spec.rank = random.between(0, k_max_rank + 1); break;
    case 2: spec.extents[side] = random.pick<std::uint64_t>({0, 1, k_max_extent, k_max_extent + 1}); break;
    case 3:
      spec.strides[std::max(side, 1U) - 1] =
          random.pick<std::uint64_t>({1024, k_stride_limit - 32}) + 8 * random.below(6);
      break;
    case 4: spec.box[side] = random.pick({0, 1, 255, 256, 257, 272}); break;
    case 5: spec.box[0] = chunk * random.pick({1, 2, 3, 4, 5, 8, 9}) + random.pick({0, 0, 1, -1}); break;
    case 6: spec.element_strides[side] = random.pick({0, 1, 8, 9}); break;
    case 7: spec.interleave = static_cast<Interleave>(random.below(4)); break;
    case 8: spec.swizzle = static_cast<Swizzle>(random.below(k_blackwell_swizzles + 1)); break;
    case 9: spec.l2_promotion = random.between(0, 3); break;
    case 10: spec.fill = static_cast<Fill>(random.below(2)); break;
    case 11: proposal.misalignment = random.pick({1, 4, 8, 16, 24, 32, 48}); break;
    case 12: spec.pixels = random.pick({1, 1024, 1025}); break;
    default: move_corner(spec, random);
  }
  return proposal;
}

}  // namespace cumatrix::suite::tma
