#pragma once

#include <compare>
#include <memory>
#include <string>
#include <string_view>

#include "cumatrix/packaging/parse_error.hpp"

namespace cumatrix {

/// What PEP 508 markers see of a target.
struct MarkerEnvironment {
  std::string implementation_name;
  std::string implementation_version;
  std::string os_name;
  std::string platform_machine;
  std::string platform_python_implementation;
  std::string platform_release;
  std::string platform_system;
  std::string platform_version;
  std::string python_full_version;
  std::string python_version;
  std::string sys_platform;

  auto operator<=>(const MarkerEnvironment&) const = default;
};

/// A PEP 508 environment marker. Immutable; copies share their tree.
class Marker {
public:
  /// Parentheses nested deeper than this are a ParseError.
  static constexpr int k_max_depth = 64;

  /// Throws ParseError.
  static Marker parse(std::string_view text);

  /// `extra` is normalised, and empty for the package itself.
  bool evaluate(const MarkerEnvironment& environment, std::string_view extra = {}) const;
  bool mentions_extra() const;

  std::string to_string() const;
  bool operator==(const Marker& other) const { return to_string() == other.to_string(); }

  struct Node;

private:
  explicit Marker(std::shared_ptr<const Node> root);

  std::shared_ptr<const Node> m_root;
};

}  // namespace cumatrix
