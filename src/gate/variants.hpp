#pragma once

#include "cumatrix/plan/planner.hpp"

namespace cumatrix::gate {

/// One of the builds of a package that their local labels tell apart.
struct Variant {
  std::string label;              ///< Empty if the release has no such builds.
  KeyValues keys;                 ///< For the row of its cell.
  std::vector<Install> installs;  ///< The torch that it was built for.
};

class Variants {
public:
  /// The planner must have a release, and outlive this.
  explicit Variants(const plan::Planner& planner);

  /// Those that have a wheel for the target; if there is none, one with no label.
  std::vector<Variant> of(const std::string& package, const Target& target) const;

private:
  Variant described(const std::string& package, const Version& version, const Target& target) const;

  const index::WheelFolder& m_release;
  Plan m_matrix;  ///< The cells that name a variant, whatever the selection.
};

}  // namespace cumatrix::gate
