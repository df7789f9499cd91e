#pragma once

#include <set>

#include "cumatrix/gate/gate.hpp"

namespace cumatrix::gate {

/// The matrix's cells, unless --python asks about other targets alone. Then the gate's own: one for each
/// promised Python and platform or, with a release, for each of those with each package, plain and with
/// each extra. What the options do not promise comes from the rules, else from the matrix.
Plan list_cells(const plan::Planner& planner, const Options& options);

/// Checks a release as a whole, as often as a gate waits. Each file is fetched from the index only once.
class ReleaseCheck {
public:
  ReleaseCheck(const plan::Planner& planner, const Options& options, IndexRef index);

  /// Adds what is wrong to the plan.
  void add_to(Plan& plan);

private:
  /// `published` is null if the index does not have the project.
  void check_uploads(const Listing& own, const Listing* published, Plan& plan);

  const index::WheelFolder& m_release;
  index::Index& m_client;
  IndexRef m_index;
  bool m_must_be_published;
  std::set<std::string> m_announced;  ///< Platforms and Pythons that are given up.
  std::set<std::string> m_confirmed;  ///< Files that the index has served with our bytes.
};

/// The release's packages in rounds, each after those that it needs. The gate's own `cells`, planned,
/// show what a package needs by way of others on the index. A cycle is broken at its extras if it can be,
/// and else goes up in one round.
std::vector<std::vector<std::string>> upload_rounds(const index::WheelFolder& release,
                                                    const std::vector<Cell>& cells);

}  // namespace cumatrix::gate
