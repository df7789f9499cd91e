#include "cumatrix/packaging/specifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {
namespace {

/// A spelling comes before those that it begins with.
constexpr std::array<std::pair<std::string_view, Specifier::Op>, 8> k_operators = {{
    {"===", Specifier::Op::arbitrary},
    {"==", Specifier::Op::equal},
    {"!=", Specifier::Op::not_equal},
    {"~=", Specifier::Op::compatible},
    {"<=", Specifier::Op::less_equal},
    {">=", Specifier::Op::greater_equal},
    {"<", Specifier::Op::less},
    {">", Specifier::Op::greater},
}};

/// Fills in `clause` and returns nothing, or returns what is wrong with the text.
std::string_view read_clause(std::string_view text, Specifier& clause) {
  using Op = Specifier::Op;
  scan::Cursor cursor{trim(text)};
  const auto found = std::find_if(k_operators.begin(), k_operators.end(),
                                  [&](const auto& entry) { return cursor.take(entry.first); });
  if (found == k_operators.end()) return "must begin with ==, !=, <, <=, >, >=, ~= or ===";
  clause.op = found->second;
  std::string_view operand = trim(cursor.rest);
  clause.text = operand;
  if (std::any_of(operand.begin(), operand.end(),
                  [](char c) { return c <= ' ' || c > '~' || c == ';' || c == ')'; })) {
    return "has more than a version after its operator";
  }
  clause.wildcard = clause.op != Op::arbitrary && operand.ends_with(".*");
  if (clause.wildcard) operand.remove_suffix(2);
  const auto version = Version::parse(operand);
  if (version) clause.version = *version;
  if (clause.op == Op::arbitrary) return {};
  if (!version) return "has no valid version after its operator";

  const bool equality = clause.op == Op::equal || clause.op == Op::not_equal;
  const bool local = !version->local().empty();
  if (clause.wildcard && !equality) return "may end in .* only after == or !=";
  if (clause.wildcard && (local || version->is_prerelease() || version->parts().post)) {
    return "may have only numbers before .*";
  }
  if (local && !equality) return "may have a +local label only after == or !=";
  if (clause.op == Op::compatible && version->release().size() < 2) return "needs two numbers after ~=";
  return {};
}

/// Fills in `clauses` and returns nothing, or returns what is wrong with the text.
std::string read_clauses(std::string_view text, std::vector<Specifier>& clauses) {
  for (const std::string& piece : split(text, ',')) {
    if (trim(piece).empty()) continue;
    const std::string_view fault = read_clause(piece, clauses.emplace_back());
    if (!fault.empty()) return fmt::format("the version specifier {} {}", scan::quoted(trim(piece)), fault);
  }
  return {};
}

bool shares_prefix(const Version& candidate, const Version& prefix, std::size_t length) {
  for (std::size_t i = 0; i < length; ++i) {
    if (candidate.at(i) != prefix.at(i)) return false;
  }
  return candidate.parts().epoch == prefix.parts().epoch;
}

bool matches_equal(const Specifier& clause, const Version& candidate) {
  if (clause.wildcard) return shares_prefix(candidate, clause.version, clause.version.release().size());
  return clause.version.local().empty() ? candidate.compare_public(clause.version) == 0
                                        : candidate == clause.version;
}

/// `<V` leaves out the pre-releases of V, unless V is one itself.
bool matches_less(const Version& bound, const Version& candidate) {
  if (candidate.compare_public(bound) >= 0) return false;
  if (bound.is_prerelease() || candidate.compare_release(bound) != 0) return true;
  return bound.parts().post && (candidate.parts().pre || candidate.parts().post != bound.parts().post);
}

/// `>V` leaves out the local versions of V, and its post-releases unless V is one itself.
bool matches_greater(const Version& bound, const Version& candidate) {
  if (candidate.compare_public(bound) <= 0) return false;
  return bound.parts().post || bound.parts().dev || candidate.compare_release(bound) != 0 ||
         candidate.parts().pre != bound.parts().pre;
}

}  // namespace

std::optional<Specifier> Specifier::try_parse(std::string_view text) {
  Specifier clause;
  if (!read_clause(text, clause).empty()) return std::nullopt;
  return clause;
}

bool Specifier::contains(const Version& candidate) const {
  switch (op) {
    case Op::equal: return matches_equal(*this, candidate);
    case Op::not_equal: return !matches_equal(*this, candidate);
    case Op::less: return matches_less(version, candidate);
    case Op::less_equal: return candidate.compare_public(version) <= 0;
    case Op::greater: return matches_greater(version, candidate);
    case Op::greater_equal: return candidate.compare_public(version) >= 0;
    case Op::compatible:
      return candidate.compare_public(version) >= 0 &&
             shares_prefix(candidate, version, version.release().size() - 1);
    case Op::arbitrary: break;
  }
  return candidate.to_string() == to_lower(text);
}

std::string Specifier::to_string() const {
  const auto found = std::find_if(k_operators.begin(), k_operators.end(),
                                  [&](const auto& entry) { return entry.second == op; });
  return std::string(found->first) + text;
}

SpecifierSet::SpecifierSet(std::vector<Specifier> clauses) : m_clauses(std::move(clauses)) {}

SpecifierSet SpecifierSet::parse(std::string_view text) {
  SpecifierSet set;
  if (const std::string fault = read_clauses(text, set.m_clauses); !fault.empty()) throw ParseError(fault);
  return set;
}

std::optional<SpecifierSet> SpecifierSet::try_parse(std::string_view text) {
  SpecifierSet set;
  if (!read_clauses(text, set.m_clauses).empty()) return std::nullopt;
  return set;
}

bool SpecifierSet::contains(const Version& candidate) const {
  return std::all_of(m_clauses.begin(), m_clauses.end(),
                     [&](const Specifier& clause) { return clause.contains(candidate); });
}

bool SpecifierSet::has_pin() const {
  return std::any_of(m_clauses.begin(), m_clauses.end(),
                     [](const Specifier& clause) { return clause.is_pin(); });
}

std::string SpecifierSet::to_string() const {
  std::string text;
  for (const Specifier& clause : m_clauses) text += (text.empty() ? "" : ",") + clause.to_string();
  return text;
}

}  // namespace cumatrix
