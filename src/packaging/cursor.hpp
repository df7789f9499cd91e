#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cumatrix::scan {

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
inline bool is_alnum(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}
inline bool is_separator(char c) {
  return c == '-' || c == '_' || c == '.';
}
inline bool is_name_char(char c) {
  return is_alnum(c) || is_separator(c);
}
inline bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

/// Nothing unless the text is all digits, and fits.
inline std::optional<std::uint64_t> to_number(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return number;
}

/// The text in quotes, on one line and of a readable length, for a message.
std::string quoted(std::string_view text);

/// What is left of a text that is being read. To look ahead, copy it.
struct Cursor {
  std::string_view rest;

  bool done() const { return rest.empty(); }
  char peek() const { return done() ? '\0' : rest.front(); }

  bool take(char c) {
    if (done() || rest.front() != c) return false;
    rest.remove_prefix(1);
    return true;
  }
  bool take(std::string_view text) {
    if (!rest.starts_with(text)) return false;
    rest.remove_prefix(text.size());
    return true;
  }
  template <class Predicate>
  std::string_view take_while(Predicate wanted) {
    std::size_t size = 0;
    while (size < rest.size() && wanted(rest[size])) ++size;
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  void skip_blanks() { take_while(is_blank); }

  /// "expected WANTED at 'the rest'".
  std::string expected(std::string_view wanted) const;
};

}  // namespace cumatrix::scan
