#include "suite/memory/kernel_model.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

namespace cumatrix::suite {

Bytes model_pattern(std::uint64_t seed, std::size_t size) {
  Bytes bytes(size + sizeof seed);
  for (std::size_t done = 0; done < size; done += sizeof seed) {
    const std::uint64_t word = mix(seed += 0x9E3779B97F4A7C15);
    std::memcpy(&bytes[done], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

Bytes model_step(ByteView from, std::uint32_t term) {
  Bytes bytes(from.begin(), from.end());
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(byte + byte + byte + term);
  return bytes;
}

Bytes model_spaces(ByteView input, ByteView constants, std::uint32_t shift) {
  std::vector<std::size_t> straight(256);
  std::iota(straight.begin(), straight.end(), 0);
  const auto rotated_in_groups = [&](std::ptrdiff_t group, std::uint32_t by) {
    std::vector<std::size_t> order = straight;
    for (auto first = order.begin(); first != order.end(); first += group) {
      std::rotate(first, first + by % group, first + group);
    }
    return order;
  };

  Bytes bytes;
  for (const std::size_t width : {16, 8, 4, 2, 1}) {
    const auto append = [&](ByteView from, const std::vector<std::size_t>& order) {
      for (const std::size_t index : order) {
        const ByteView element = from.subspan(index * width, width);
        bytes.insert(bytes.end(), element.begin(), element.end());
      }
    };
    append(input, {straight.rbegin(), straight.rend()});
    append(input, rotated_in_groups(256, shift));
    append(input, rotated_in_groups(16, shift));
    append(constants, rotated_in_groups(2, 1));
  }
  return bytes;
}

Bytes model_async_copy(ByteView input, std::uint8_t background) {
  Bytes bytes;
  const auto slot = [&](std::size_t copied, std::uint8_t rest) {
    const ByteView from = input.subspan(bytes.size(), copied);
    bytes.insert(bytes.end(), from.begin(), from.end());
    bytes.insert(bytes.end(), 16 - copied, rest);
  };
  for (std::size_t partial = 0; bytes.size() < input.size(); partial = partial == 16 ? 0 : partial + 1) {
    slot(4, background);
    slot(8, background);
    slot(16, background);
    slot(partial, 0);
  }
  return bytes;
}

void Totals::settle() {
  exchanged_sum += std::exchange(exchanged, 0);
}

Totals model_totals(std::span<const std::uint32_t> values) {
  Totals totals;
  std::uint32_t low_bytes = 0;
  for (const std::uint32_t value : values) {
    totals.wide_sum += std::uint64_t{value} * 256;
    totals.sum += value;
    totals.least = std::min(totals.least, static_cast<std::int32_t>(value));
    totals.greatest = std::max(totals.greatest, value);
    totals.all_bits &= value;
    totals.any_bits |= value;
    totals.parity ^= value;
    low_bytes += value & 0xFF;
  }
  for (std::size_t leader = 0; leader < values.size(); leader += 32) totals.product *= values[leader] | 1;
  totals.all_bits |= 0x0F0F0F0F;
  totals.any_bits &= 0x33333333;
  totals.count = values.size() % 100;
  totals.exchanged_sum = totals.sum;
  totals.float_sum = static_cast<float>(low_bytes);
  return totals;
}

}  // namespace cumatrix::suite
