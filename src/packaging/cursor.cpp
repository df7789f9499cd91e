#include "packaging/cursor.hpp"

#include <fmt/format.h>

namespace cumatrix::scan {

std::string quoted(std::string_view text) {
  constexpr std::size_t k_longest = 200;
  std::string result = "'";
  for (const char c : text.substr(0, k_longest)) {
    // The grammars are ASCII, so any other byte is itself the fault, and may be invisible.
    if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return result + (text.size() > k_longest ? "...'" : "'");
}

std::string Cursor::expected(std::string_view wanted) const {
  return fmt::format("expected {} at {}", wanted, done() ? "the end" : quoted(rest));
}

}  // namespace cumatrix::scan
