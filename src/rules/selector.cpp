#include "cumatrix/rules/selector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <compare>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::rules {
namespace {

constexpr std::string_view k_operator_characters = "<>=!~";
constexpr std::string_view k_number_characters = "0123456789.";

bool is_comparison(std::string_view pattern) {
  return pattern.starts_with('<') || pattern.starts_with('>') || pattern.starts_with('=') ||
         pattern.starts_with("!=") || pattern.starts_with("~=");
}

std::pair<std::string_view, std::string_view> operator_and_operand(std::string_view clause) {
  clause = trim(clause);
  const auto end = std::min(clause.find_first_not_of(k_operator_characters), clause.size());
  return {clause.substr(0, end), trim(clause.substr(end))};
}

bool is_dotted_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(k_number_characters) == std::string_view::npos &&
         dotted_numbers(text).size() == split(text, '.').size();
}

std::partial_ordering version_order(std::string_view left, std::string_view right) {
  if (dotted_numbers(left).empty() || dotted_numbers(right).empty()) return std::partial_ordering::unordered;
  return dotted_order(left, right);
}

std::string comparable(std::string_view text) {
  std::string lower = to_lower(text);
  return lower == "true" ? "1" : lower == "false" ? "0" : lower;
}

bool fits_text(std::string_view pattern, std::string_view value) {
  if (value.empty()) return pattern.empty();
  if (pattern.find_first_of("*?") != std::string_view::npos)
    return glob_match(to_lower(pattern), to_lower(value));
  return comparable(pattern) == comparable(value);
}

bool fits_clause(std::string_view clause, std::string_view value) {
  const auto [op, operand] = operator_and_operand(clause);
  const auto order = version_order(value, operand);
  if (op == "<") return std::is_lt(order);
  if (op == "<=") return std::is_lteq(order);
  if (op == ">") return std::is_gt(order);
  if (op == ">=") return std::is_gteq(order);
  const bool equal = fits_text(operand, value) ||
                     (is_dotted_number(operand) && is_dotted_number(value) && std::is_eq(order));
  return equal == (op != "!=");
}

}  // namespace

bool fits(std::string_view pattern, std::string_view value) {
  if (!is_comparison(pattern)) return fits_text(pattern, value);
  const auto clauses = split(pattern, ',');
  return std::all_of(clauses.begin(), clauses.end(), [&](const auto& c) { return fits_clause(c, value); });
}

std::optional<std::string> pattern_fault(std::string_view pattern) {
  if (!is_comparison(pattern)) return std::nullopt;
  for (const auto& clause : split(pattern, ',')) {
    const auto [op, operand] = operator_and_operand(clause);
    if (op == "==" || op == "!=") continue;
    if (op != "<" && op != "<=" && op != ">" && op != ">=") {
      return fmt::format("'{}' does not start with <, <=, >, >=, == or !=", trim(clause));
    }
    if (!is_dotted_number(operand))
      return fmt::format("'{}' does not compare with a version such as 13.0", trim(clause));
  }
  return std::nullopt;
}

bool Condition::holds(const Lookup& facts) const {
  const std::string value = facts(key);
  std::optional<bool> any;
  for (const auto& unfilled : patterns) {
    std::string pattern = unfilled.render(facts);
    if (key == "sm" && !unfilled.is_literal()) pattern = usual_pattern(key, pattern);
    const bool fit = fits(pattern, value);
    if (!pattern.starts_with("!=")) {
      any = fit || any.value_or(false);
    } else if (!fit) {
      return false;
    }
  }
  return any.value_or(!patterns.empty());
}

std::string Condition::to_string() const {
  std::vector<std::string> texts;
  for (const auto& pattern : patterns) texts.push_back(pattern.to_string());
  const std::string all = join(texts, "|");
  return key + (is_comparison(all) ? "" : "=") + all;
}

bool Selector::matches(const Lookup& facts) const {
  return std::all_of(conditions.begin(), conditions.end(), [&](const auto& c) { return c.holds(facts); });
}

std::string Selector::to_string() const {
  std::vector<std::string> texts;
  for (const auto& condition : conditions) texts.push_back(condition.to_string());
  return join(texts, ", ");
}

bool Guard::allows(const Lookup& facts) const {
  const auto matches = [&](const Selector& selector) { return selector.matches(facts); };
  return (when.empty() || std::any_of(when.begin(), when.end(), matches)) &&
         std::none_of(unless.begin(), unless.end(), matches);
}

}  // namespace cumatrix::rules
