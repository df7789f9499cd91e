#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/packaging/marker.hpp"
#include "cumatrix/packaging/parse_error.hpp"
#include "cumatrix/packaging/specifier.hpp"

namespace cumatrix {

/// A PEP 508 requirement: `name[extra]>=1; marker`.
struct Requirement {
  std::string name;                 ///< Normalised.
  std::vector<std::string> extras;  ///< Normalised, sorted, each once.
  SpecifierSet specifiers;
  std::optional<Marker> marker;
  std::string url;  ///< Of `name @ url`, which the resolver refuses.

  /// Throws ParseError.
  static Requirement parse(std::string_view text);

  /// True when it has no marker, or the marker holds.
  bool applies(const MarkerEnvironment& environment, std::string_view extra = {}) const {
    return !marker || marker->evaluate(environment, extra);
  }

  std::string to_string() const;
  std::string to_string_without_marker() const;
  bool operator==(const Requirement&) const = default;
};

}  // namespace cumatrix
