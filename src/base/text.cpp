#include "cumatrix/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "cumatrix/base/json.hpp"

namespace cumatrix {
namespace {

std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return result;
}

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t typos_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  return shift_letters(text, 'A', 'a');
}

std::string to_upper(std::string_view text) {
  return shift_letters(text, 'a', 'A');
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view k_blanks = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(k_blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(k_blanks) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const auto end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::vector<std::string> last_lines(std::string_view text, std::size_t most) {
  auto lines = split(trim(text), '\n');
  if (lines.size() > most) lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(most));
  return lines;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  result.append(text);
  return result;
}

std::string list_in_words(const std::vector<std::string>& items, std::string_view conjunction) {
  if (items.size() < 2) return join(items, "");
  return fmt::format("{} {} {}", fmt::join(items.begin(), items.end() - 1, ", "), conjunction, items.back());
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string tally(const std::vector<std::string>& words) {
  std::vector<std::string> seen, parts;
  for (const auto& word : words) {
    if (std::find(seen.begin(), seen.end(), word) != seen.end()) continue;
    seen.push_back(word);
    parts.push_back(std::to_string(std::count(words.begin(), words.end(), word)) + ' ' + word);
  }
  return join(parts, ", ");
}

std::string printable(std::string_view text) {
  auto result = replace_all(replace_all(text, "\r\n", "\n"), "\t", " ");
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c > 0x7F; })) {
    result = json::Json::parse(json::dump(result)).get<std::string>();
  }
  for (auto start = result.find("\033["); start != std::string::npos; start = result.find("\033[", start)) {
    const auto last = result.find_first_not_of("0123456789;", start + 2);
    result.erase(start, last == std::string::npos ? last : last + 1 - start);
  }
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; };
  std::replace_if(result.begin(), result.end(), is_control, '?');
  return result;
}

std::optional<long long> parse_integer(std::string_view text) {
  long long value = 0;
  const char* first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (error != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

bool glob_match(std::string_view pattern, std::string_view text) {
  std::size_t p = 0, t = 0, star = std::string_view::npos, resume = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::vector<long long> dotted_numbers(std::string_view text) {
  std::vector<long long> numbers;
  for (const auto& piece : split(text.substr(0, text.find_first_not_of("0123456789.")), '.')) {
    const auto number = parse_integer(piece);
    if (!number) break;
    numbers.push_back(*number);
  }
  return numbers;
}

std::strong_ordering dotted_order(std::string_view left, std::string_view right) {
  auto a = dotted_numbers(left), b = dotted_numbers(right);
  a.resize(std::max(a.size(), b.size()));
  b.resize(a.size());
  return a <=> b;
}

std::optional<std::string> likely_meant(std::string_view word, const std::vector<std::string>& candidates) {
  const auto plain = [](std::string_view text) { return replace_all(to_lower(text), "-", "_"); };
  const std::string typed = plain(word);
  std::optional<std::string> best;
  std::size_t fewest = typed.size() >= 8 ? 3 : 2;
  for (const auto& candidate : candidates) {
    if (std::max(candidate.size(), typed.size()) - std::min(candidate.size(), typed.size()) >= fewest)
      continue;
    if (const auto typos = typos_between(typed, plain(candidate)); typos < fewest) {
      fewest = typos;
      best = candidate;
    }
  }
  return best;
}

}  // namespace cumatrix
