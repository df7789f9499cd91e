#pragma once

#include <array>
#include <cstdint>

#include "suite/random.hpp"

// The `calculate` kernel's operands and results. No result is a NaN, whose bits IEEE 754 leaves open.
namespace cumatrix::suite {

/// In each precision: three for a fused multiply-add, then two finite ones, not zero, of any
/// magnitude. The last narrow one is for conversions, and lies around the range of a half.
struct ArithmeticOperands {
  std::array<double, 5> wide;
  std::array<float, 6> narrow;
};

/// In each precision: fused multiply-add, product, quotient, square root. Then conversions.
struct ArithmeticResults {
  std::array<double, 4> wide;
  std::array<float, 5> narrow;
  std::uint32_t half;
  std::int32_t truncated;
  std::uint32_t high_product;
};

ArithmeticOperands random_operands(Random& random);
ArithmeticResults model_arithmetic(const ArithmeticOperands& operands);

/// The bits of the nearest half, ties to even. `value` is finite.
std::uint16_t nearest_half(float value);

}  // namespace cumatrix::suite
