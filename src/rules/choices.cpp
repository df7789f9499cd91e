#include "cumatrix/rules/choices.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::rules {

bool same_word(std::string_view a, std::string_view b) {
  return a.size() == b.size() && replace_all(to_lower(a), "-", "_") == replace_all(to_lower(b), "-", "_");
}

std::string remedy_among(std::string_view typed, const std::vector<std::string>& words) {
  constexpr std::size_t k_most_to_list = 40;
  if (const auto meant = likely_meant(typed, words)) return fmt::format("did you mean {}?", *meant);
  return words.empty() || words.size() > k_most_to_list ? "" : "use " + list_in_words(words, "or");
}

const std::string& parse_word(std::string_view text, const std::vector<std::string>& words,
                              const Location& origin) {
  for (const auto& word : words) {
    if (same_word(word, trim(text))) return word;
  }
  throw InputError(origin, fmt::format("'{}' is not known here", text), remedy_among(text, words));
}

bool parse_flag(std::string_view text, const Location& origin) {
  const std::string word = usual_spelling(row_key::local_ctk, text);
  if (word == "0" || word == "1") return word == "1";
  throw InputError(origin, fmt::format("'{}' is neither true nor false", text),
                   remedy_among(text, {"true", "false"}));
}

std::string parse_tma_builder(std::string_view text, const Location& origin) {
  static const std::vector<std::string> k_words = {"cccl", "driver"};
  return parse_word(text, k_words, origin);
}

Strategy parse_strategy(std::string_view text, const Location& origin) {
  static const std::vector<std::string> k_words = {"newest", "oldest-direct", "oldest"};
  const auto& word = parse_word(text, k_words, origin);
  return word == "newest" ? Strategy::newest : word == "oldest" ? Strategy::oldest : Strategy::oldest_direct;
}

}  // namespace cumatrix::rules
