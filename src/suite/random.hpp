#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

namespace cumatrix::suite {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// SplitMix64's output function: each bit of `value` moves about half of the result.
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// The same numbers on every host, which the standard distributions do not promise.
class Random {
public:
  /// Each `stream` of a seed is a sequence of its own.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : m_state(mix(mix(seed + k_step) + stream)) {}

  std::uint64_t next() { return mix(m_state += k_step); }
  /// From 0 to `bound` - 1.
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>((next() >> 32) * bound >> 32);
  }
  /// Both ends included.
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool one_in(std::uint32_t times) { return below(times) == 0; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<std::uint32_t>(choices.size()))];
  }

  template <typename T>
  void shuffle(std::vector<T>& values) {
    for (auto left = static_cast<std::uint32_t>(values.size()); left > 1; --left)
      std::swap(values[left - 1], values[below(left)]);
  }

  void fill(std::span<std::uint8_t> bytes);
  Bytes bytes(std::size_t count);

private:
  static constexpr std::uint64_t k_step = 0x9E3779B97F4A7C15;
  std::uint64_t m_state;
};

template <typename T>
ByteView bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace cumatrix::suite
