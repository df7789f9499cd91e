#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/rules/template.hpp"

namespace cumatrix::rules {

/// Whether `value` fits `pattern`, in any letter case. The pattern is text, a glob, or comparisons
/// joined by commas (`>=12.8,<13`, `!=wsl`). Order is by the numbers that a value starts with, so
/// 3.14t is `>=3.14` and `latest` is neither above nor below anything. An empty value fits no glob.
bool fits(std::string_view pattern, std::string_view value);

/// Why no value could fit the pattern, such as `>=x`; nothing if it is sound.
std::optional<std::string> pattern_fault(std::string_view pattern);

/// Holds when the fact fits any of the patterns. Those that start with `!=` must all hold.
struct Condition {
  std::string key;
  std::vector<Template> patterns;

  bool holds(const Lookup& facts) const;
  /// "GPU=l4|t4", "cuda_major>=13".
  std::string to_string() const;
};

/// Matches when all of its conditions hold.
struct Selector {
  std::vector<Condition> conditions;
  Location location;

  bool matches(const Lookup& facts) const;
  std::string to_string() const;
};

/// A rule's `when` and `unless`. Each is one selector, or a list of which any may match.
struct Guard {
  std::vector<Selector> when;  ///< Empty for always.
  std::vector<Selector> unless;
  Location location;  ///< Of the rule.
  int number = -1;    ///< Its position in Rules::guarded; -1 if it has no selector and is not listed.

  bool allows(const Lookup& facts) const;
};

}  // namespace cumatrix::rules
