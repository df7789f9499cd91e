#pragma once

#include <string>
#include <vector>

#include "cumatrix/upkeep/bump.hpp"

namespace cumatrix::upkeep {

/// A request with all that it left open decided.
struct BumpTarget {
  enum class Action { move, copy, drop };

  Action action = Action::move;
  std::string key;  ///< Of the rows.
  std::string from;
  std::string to;
  std::vector<const rules::Versions::Value*> pins;  ///< The scalars of versions.yml that hold `from`.

  /// Throws InputError if the version is malformed, or there is nothing to move.
  static BumpTarget of(const config::Project& project, const BumpRequest& request);
};

}  // namespace cumatrix::upkeep
