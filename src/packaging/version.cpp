#include "cumatrix/packaging/version.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <tuple>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {
namespace {

class VersionReader {
public:
  explicit VersionReader(std::string_view lower_case) : m_cursor{lower_case} {}

  std::optional<Version::Parts> read() {
    Version::Parts parts;
    m_cursor.take('v');
    if (!read_release(parts)) return std::nullopt;
    read_pre(parts);
    parts.post = take_before_digit('-') ? number() : labelled({"post", "rev", "r"});
    parts.dev = labelled({"dev"});
    if (m_cursor.take('+') && !read_local(parts.local)) return std::nullopt;
    if (!m_cursor.done() || m_overflow) return std::nullopt;
    return parts;
  }

private:
  /// 0 when there are no digits.
  Version::Number number() {
    const std::string_view digits = m_cursor.take_while(scan::is_digit);
    const auto value = scan::to_number(digits);
    m_overflow |= !digits.empty() && !value;
    return value.value_or(0);
  }

  bool take_before_digit(char c) {
    return m_cursor.rest.size() > 1 && scan::is_digit(m_cursor.rest[1]) && m_cursor.take(c);
  }

  static bool take_separator(scan::Cursor& cursor) {
    return scan::is_separator(cursor.peek()) && cursor.take(cursor.peek());
  }

  /// The number after one of the labels. It and the separators around the label are optional.
  std::optional<Version::Number> labelled(std::initializer_list<std::string_view> labels) {
    scan::Cursor ahead = m_cursor;
    take_separator(ahead);
    for (const std::string_view label : labels) {
      if (!ahead.take(label)) continue;
      take_separator(ahead);
      m_cursor = ahead;
      return number();
    }
    return std::nullopt;
  }

  bool read_release(Version::Parts& parts) {
    if (!scan::is_digit(m_cursor.peek())) return false;
    parts.release[0] = number();
    if (take_before_digit('!')) {
      parts.epoch = parts.release[0];
      parts.release[0] = number();
    }
    while (take_before_digit('.')) parts.release.push_back(number());
    return true;
  }

  void read_pre(Version::Parts& parts) {
    if (const auto alpha = labelled({"alpha", "a"})) {
      parts.pre = {Version::Phase::alpha, *alpha};
    } else if (const auto beta = labelled({"beta", "b"})) {
      parts.pre = {Version::Phase::beta, *beta};
    } else if (const auto candidate = labelled({"preview", "pre", "rc", "c"})) {
      parts.pre = {Version::Phase::candidate, *candidate};
    }
  }

  bool read_local(std::string& local) {
    while (true) {
      std::string_view piece = m_cursor.take_while(scan::is_alnum);
      if (piece.empty()) return false;
      if (std::all_of(piece.begin(), piece.end(), scan::is_digit)) {
        piece.remove_prefix(std::min(piece.find_first_not_of('0'), piece.size() - 1));
      }
      local += piece;
      if (!take_separator(m_cursor)) return true;
      local += '.';
    }
  }

  scan::Cursor m_cursor;
  bool m_overflow = false;
};

/// Within one release: X.devN < X.aN.devN < X.aN < X.aN.postN < X < X.postN.devN < X.postN.
auto suffix_order(const Version::Parts& parts) {
  const int stage = parts.pre ? 1 : (parts.dev && !parts.post ? 0 : 2);
  return std::make_tuple(stage, parts.pre, parts.post, !parts.dev, parts.dev);
}

/// Takes the next piece of a local label. Numbers beat text, and have no leading zeros.
std::tuple<std::size_t, std::string_view> next_local_piece(scan::Cursor& cursor) {
  const std::string_view piece = cursor.take_while(scan::is_alnum);
  cursor.take('.');
  return {std::all_of(piece.begin(), piece.end(), scan::is_digit) ? piece.size() : 0, piece};
}

}  // namespace

Version::Version() {
  static const auto k_zero = std::make_shared<const Parts>();
  m_parts = k_zero;
}

Version::Version(Parts parts) : m_parts(std::make_shared<const Parts>(std::move(parts))) {}

Version Version::from_release(std::vector<Number> release) {
  return release.empty() ? Version() : Version(Parts{.release = std::move(release)});
}

std::optional<Version> Version::parse(std::string_view text) {
  const std::string lower_case = to_lower(trim(text));
  auto parts = VersionReader(lower_case).read();
  if (!parts) return std::nullopt;
  return Version(std::move(*parts));
}

std::string Version::to_string() const {
  constexpr std::array k_phases = {"a", "b", "rc"};
  const Parts& p = *m_parts;
  std::string text = p.epoch == 0 ? "" : std::to_string(p.epoch) + '!';
  for (const Number number : p.release) text += std::to_string(number) + '.';
  text.pop_back();
  if (p.pre) text += k_phases[static_cast<std::size_t>(p.pre->phase)] + std::to_string(p.pre->number);
  if (p.post) text += ".post" + std::to_string(*p.post);
  if (p.dev) text += ".dev" + std::to_string(*p.dev);
  if (!p.local.empty()) text += '+' + p.local;
  return text;
}

Version Version::without_local() const {
  if (local().empty()) return *this;
  Parts parts = *m_parts;
  parts.local.clear();
  return Version(std::move(parts));
}

std::strong_ordering Version::compare_release(const Version& other) const {
  if (parts().epoch != other.parts().epoch) return parts().epoch <=> other.parts().epoch;
  for (std::size_t i = 0; i < std::max(release().size(), other.release().size()); ++i) {
    if (at(i) != other.at(i)) return at(i) <=> other.at(i);
  }
  return std::strong_ordering::equal;
}

std::strong_ordering Version::compare_public(const Version& other) const {
  if (const auto order = compare_release(other); order != 0) return order;
  return suffix_order(parts()) <=> suffix_order(other.parts());
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  if (const auto order = compare_public(other); order != 0) return order;
  scan::Cursor mine{local()};
  scan::Cursor theirs{other.local()};
  while (!mine.done() && !theirs.done()) {
    if (const auto order = next_local_piece(mine) <=> next_local_piece(theirs); order != 0) return order;
  }
  return mine.rest.size() <=> theirs.rest.size();
}

}  // namespace cumatrix
