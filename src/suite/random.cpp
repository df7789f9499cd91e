#include "suite/random.hpp"

#include <cstring>

namespace cumatrix::suite {

void Random::fill(std::span<std::uint8_t> bytes) {
  std::size_t done = 0;
  for (; done + 8 <= bytes.size(); done += 8) {
    const std::uint64_t word = next();
    std::memcpy(&bytes[done], &word, 8);
  }
  for (; done < bytes.size(); ++done) bytes[done] = static_cast<std::uint8_t>(next());
}

Bytes Random::bytes(std::size_t count) {
  Bytes result(count);
  fill(result);
  return result;
}

}  // namespace cumatrix::suite
