#pragma once

#include <string>

namespace cumatrix {

/// The sources at which a plan or a result was made.
struct Revision {
  std::string commit;    ///< Empty if it is not known.
  bool changed = false;  ///< A tracked file differed from the commit.

  /// Only two known commits can differ.
  bool differs_from(const Revision& other) const {
    return !commit.empty() && !other.commit.empty() && commit != other.commit;
  }
  std::string short_commit() const { return commit.substr(0, 12); }
  bool operator==(const Revision&) const = default;
};

}  // namespace cumatrix
