#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Text is UTF-8 throughout. Letter case and blanks are ASCII's, whatever the locale.
namespace cumatrix {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string_view trim(std::string_view text);

/// Every piece, empty ones too; no pieces for empty text.
std::vector<std::string> split(std::string_view text, char separator);
std::string first_line(std::string_view text);
/// At most that many, without the blanks around the text.
std::vector<std::string> last_lines(std::string_view text, std::size_t most);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// "a", "a and b", "a, b and c".
std::string list_in_words(const std::vector<std::string>& items, std::string_view conjunction = "and");
/// "1 cell", "2 cells".
std::string count_of(std::size_t count, std::string_view noun);
/// "3 ready, 1 blocked", in the order in which each word first comes.
std::string tally(const std::vector<std::string>& words);

/// Valid UTF-8 without colour codes, with a blank for a tab and `?` for each other control but the line feed.
std::string printable(std::string_view text);

/// The whole text as a decimal number, or nothing.
std::optional<long long> parse_integer(std::string_view text);

/// The numbers that a text such as "570.124.06" or "3.14t" starts with.
std::vector<long long> dotted_numbers(std::string_view text);
/// By those numbers, with zeros for absent ones: 570.124.06 comes after 570.26, and 13 equals 13.0.
std::strong_ordering dotted_order(std::string_view left, std::string_view right);

/// `*` is any run of characters and `?` any one byte.
bool glob_match(std::string_view pattern, std::string_view text);

/// The candidate that `word` is likely a misspelling of: one typo away, or two if it is long.
/// Letter case is ignored, `-` counts as `_`, and swapping neighbours is one typo.
std::optional<std::string> likely_meant(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace cumatrix
