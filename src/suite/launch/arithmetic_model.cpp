#include "suite/launch/arithmetic_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cumatrix::suite {
namespace {

/// Some C libraries round std::fma twice. With whole operands the exact value fits 64 bits, and
/// converting it rounds once.
template <typename Real>
Real fused(Real a, Real b, Real c) {
  return static_cast<Real>(static_cast<std::int64_t>(a) * static_cast<std::int64_t>(b) +
                           static_cast<std::int64_t>(c));
}

/// Whole factors whose product is too long for Real, and an addend that half of the time cancels the
/// rounded product: what is left is just what an unfused multiplication loses.
template <typename Real>
std::array<Real, 3> fusing_operands(Random& random, int bits) {
  const auto whole = [&] { return std::int64_t{random.below((1U << bits) - 1)} + 1; };
  const std::int64_t a = whole();
  const std::int64_t b = random.one_in(2) ? whole() : -whole();
  return {static_cast<Real>(a), static_cast<Real>(b), static_cast<Real>(random.one_in(2) ? -a * b : whole())};
}

/// A third are subnormal and a third near 1, so that products and quotients are subnormal too.
template <typename Real, typename Bits>
Real any_finite(Random& random, int fraction_bits, std::uint32_t bias) {
  const Bits exponent = random.pick({0U, bias - 4 + random.below(9), random.below(2 * bias + 1)});
  const Bits fraction = std::max<Bits>(random.next() >> (64 - fraction_bits), 1);
  const auto value = std::bit_cast<Real>(static_cast<Bits>(exponent << fraction_bits | fraction));
  return random.one_in(2) ? value : -value;
}

}  // namespace

ArithmeticOperands random_operands(Random& random) {
  const auto wide = fusing_operands<double>(random, 31);
  const auto narrow = fusing_operands<float>(random, 24);
  const auto any_wide = [&] { return any_finite<double, std::uint64_t>(random, 52, 1023); };
  const auto any_narrow = [&] { return any_finite<float, std::uint32_t>(random, 23, 127); };
  // With 13 bits, one in four lies exactly between two halves.
  const auto digits = static_cast<float>(random.between(-8191, 8191));
  const float convertible = std::ldexp(digits, random.between(-38, 5));
  return {{wide[0], wide[1], wide[2], any_wide(), any_wide()},
          {narrow[0], narrow[1], narrow[2], any_narrow(), any_narrow(), convertible}};
}

ArithmeticResults model_arithmetic(const ArithmeticOperands& operands) {
  const auto& w = operands.wide;
  const auto& n = operands.narrow;
  const std::uint64_t product =
      std::uint64_t{std::bit_cast<std::uint32_t>(n[3])} * std::bit_cast<std::uint32_t>(n[4]);
  return {.wide = {fused(w[0], w[1], w[2]), w[3] * w[4], w[3] / w[4], std::sqrt(std::abs(w[3]))},
          .narrow = {fused(n[0], n[1], n[2]), n[3] * n[4], n[3] / n[4], std::sqrt(std::abs(n[3])),
                     static_cast<float>(w[4])},
          .half = nearest_half(n[5]),
          .truncated = static_cast<std::int32_t>(n[5]),
          .high_product = static_cast<std::uint32_t>(product >> 32)};
}

std::uint16_t nearest_half(float value) {
  constexpr int k_least_exponent = -14;
  constexpr int k_infinity = 0x7C00;
  const int exponent = value == 0 ? k_least_exponent : std::max(std::ilogb(value), k_least_exponent);
  // The leading 1 of a normal number, and any carry out of the fraction, add to the exponent's field.
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), 10 - exponent)));
  const int magnitude = std::min((exponent - k_least_exponent) * 1024 + steps, k_infinity);
  return static_cast<std::uint16_t>(std::signbit(value) ? 0x8000 | magnitude : magnitude);
}

}  // namespace cumatrix::suite
