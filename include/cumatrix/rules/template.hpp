#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::rules {

/// Gives a fact's value, which is empty if there is no such fact.
using Lookup = std::function<std::string(const std::string& name)>;

/// Text with `{name}` or `{name:series}` placeholders. `{{name}}` is a literal `{name}`; `${name}`
/// and braces around anything but a name are left for the shell.
struct Template {
  struct Piece {
    std::string text;  ///< What stands before the placeholder.
    std::string name;  ///< Empty in the last piece.
    std::string part;  ///< Empty, or one of parts().
    bool operator==(const Piece&) const = default;
  };

  std::vector<Piece> pieces;
  Location location;

  static Template parse(std::string_view text, Location location = {});
  /// What a placeholder can ask for: "major", "minor" or "series" of a version, or a form for bash.
  static const std::vector<std::string>& parts();

  bool empty() const { return pieces.empty(); }
  bool is_literal() const { return pieces.empty() || pieces.front().name.empty(); }
  /// Throws InputError if the result is absurdly long.
  std::string render(const Lookup& lookup) const;
  /// With its placeholders unfilled.
  std::string to_string() const;
};

}  // namespace cumatrix::rules
