#include "suite/tma/reduce_model.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace cumatrix::suite::tma {
namespace {

int mantissa_bits(Type type) {
  if (type == Type::f16) return 10;
  if (type == Type::bf16) return 7;
  return type == Type::f64 ? 52 : 23;
}

std::uint64_t sign_bit(Type type) {
  return std::uint64_t{1} << (8 * size_of(type) - 1);
}

std::uint64_t exponent_bias(Type type) {
  return (sign_bit(type) >> (mantissa_bits(type) + 1)) - 1;
}

// The float operands are small whole numbers, so the model needs no floating point.
std::uint64_t float_from_whole(Type type, std::int64_t value) {
  if (value == 0) return 0;
  const auto magnitude = static_cast<std::uint64_t>(std::abs(value));
  const int mantissa = mantissa_bits(type);
  const int exponent = static_cast<int>(std::bit_width(magnitude)) - 1;
  const std::uint64_t fraction = (magnitude << (mantissa - exponent)) - (std::uint64_t{1} << mantissa);
  return (value < 0 ? sign_bit(type) : 0) | (exponent_bias(type) + exponent) << mantissa | fraction;
}

std::int64_t whole_from_float(Type type, std::uint64_t bits) {
  const std::uint64_t unsigned_bits = bits & ~sign_bit(type);
  if (unsigned_bits == 0) return 0;
  const int mantissa = mantissa_bits(type);
  const std::uint64_t one = std::uint64_t{1} << mantissa;
  const std::uint64_t exponent = (unsigned_bits >> mantissa) - exponent_bias(type);
  const auto magnitude = static_cast<std::int64_t>((one + unsigned_bits % one) >> (mantissa - exponent));
  return bits == unsigned_bits ? magnitude : -magnitude;
}

bool is_less(Type type, std::uint64_t left, std::uint64_t right) {
  if (is_float(type)) return whole_from_float(type, left) < whole_from_float(type, right);
  const std::uint64_t flip = type == Type::s32 || type == Type::s64 ? sign_bit(type) : 0;
  return (left ^ flip) < (right ^ flip);
}

std::uint64_t combine(const Reduction& reduction, std::uint64_t old, std::uint64_t operand) {
  const Type type = reduction.type;
  switch (reduction.action) {
    case Action::add:
      if (!is_float(type)) return old + operand;
      return float_from_whole(type, whole_from_float(type, old) + whole_from_float(type, operand));
    case Action::min: return is_less(type, operand, old) ? operand : old;
    case Action::max: return is_less(type, old, operand) ? operand : old;
    case Action::inc: return old >= operand ? 0 : old + 1;
    case Action::dec: return old == 0 || old > operand ? operand : old - 1;
    case Action::bit_and: return old & operand;
    case Action::bit_or: return old | operand;
    case Action::bit_xor: return old ^ operand;
    default: throw std::logic_error("not a reduction");
  }
}

}  // namespace

std::vector<Reduction> reductions(ReduceForm form) {
  std::vector<Reduction> all;
  const auto allow = [&](std::initializer_list<Action> actions, std::initializer_list<Type> types) {
    for (const Action action : actions) {
      for (const Type type : types) all.push_back({action, type});
    }
  };
  allow({Action::add}, {Type::u32, Type::s32, Type::u64});
  allow({Action::min, Action::max}, {Type::u32, Type::s32});
  allow({Action::inc, Action::dec, Action::bit_and, Action::bit_or, Action::bit_xor}, {Type::u32});
  if (form == ReduceForm::linear_to_cluster) return all;
  allow({Action::add}, {Type::f16, Type::bf16, Type::f32});
  allow({Action::min, Action::max}, {Type::u64, Type::s64, Type::f16, Type::bf16});
  allow({Action::bit_and, Action::bit_or, Action::bit_xor}, {Type::u64});
  if (form == ReduceForm::linear_to_global) allow({Action::add}, {Type::f64});
  return all;
}

void model_reduce(const Reduction& reduction, ByteView operands, std::uint8_t* target) {
  const std::size_t size = size_of(reduction.type);
  for (std::size_t at = 0; at < operands.size(); at += size) {
    std::uint64_t old = 0;
    std::uint64_t operand = 0;
    std::memcpy(&old, target + at, size);
    std::memcpy(&operand, &operands[at], size);
    const std::uint64_t result = combine(reduction, old, operand);
    std::memcpy(target + at, &result, size);
  }
}

void fill_operands(const Reduction& reduction, Random& random, std::span<std::uint8_t> bytes) {
  const bool counts = reduction.action == Action::inc || reduction.action == Action::dec;
  if (!counts && !is_float(reduction.type)) {
    random.fill(bytes);
    return;
  }
  const std::size_t size = size_of(reduction.type);
  for (std::size_t at = 0; at + size <= bytes.size(); at += size) {
    const std::uint64_t value = counts ? (random.one_in(8) ? random.next() : random.below(6))
                                       : float_from_whole(reduction.type, random.between(-7, 7));
    std::memcpy(&bytes[at], &value, size);
  }
}

}  // namespace cumatrix::suite::tma
