#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/packaging/parse_error.hpp"
#include "cumatrix/packaging/version.hpp"

namespace cumatrix {

/// One PEP 440 clause, such as `>=1.2` or `==12.*`.
struct Specifier {
  enum class Op { equal, not_equal, less, less_equal, greater, greater_equal, compatible, arbitrary };

  Op op = Op::equal;
  Version version;        ///< 0 after a `===` that is followed by no version.
  bool wildcard = false;  ///< It ends in `.*`.
  std::string text;       ///< What follows the operator, as written.

  static std::optional<Specifier> try_parse(std::string_view text);

  bool contains(const Version& candidate) const;
  /// `==` without a wildcard, or `===`.
  bool is_pin() const { return op == Op::arbitrary || (op == Op::equal && !wildcard); }
  std::string to_string() const;
  bool operator==(const Specifier&) const = default;
};

/// Clauses that must all hold. With none it holds every version.
class SpecifierSet {
public:
  SpecifierSet() = default;
  explicit SpecifierSet(std::vector<Specifier> clauses);
  /// Throws ParseError.
  static SpecifierSet parse(std::string_view text);
  static std::optional<SpecifierSet> try_parse(std::string_view text);

  /// Pre-releases count as any other version: whether to take one is the resolver's choice.
  bool contains(const Version& candidate) const;
  bool has_pin() const;
  bool empty() const { return m_clauses.empty(); }
  const std::vector<Specifier>& clauses() const { return m_clauses; }

  /// ">=1.2,<2", in the order written.
  std::string to_string() const;
  bool operator==(const SpecifierSet&) const = default;

private:
  std::vector<Specifier> m_clauses;
};

}  // namespace cumatrix
