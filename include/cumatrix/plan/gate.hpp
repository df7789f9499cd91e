#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/plan/planner.hpp"

namespace cumatrix::plan {

/// The options as typed.
struct GateOptions {
  std::vector<std::string> pythons;
  std::vector<std::string> platforms;
  std::string glibc;
  std::vector<std::string> dropped;         ///< Platforms and Pythons whose loss is announced.
  std::vector<std::string> skipped_extras;  ///< Globs.
  bool published = false;                   ///< The index must serve the release's very files.
};

/// The cells that a gate has of its own: one for each promised Python and platform or, with a release,
/// one for each of those with each package, plain and with each extra. What the options do not promise
/// comes from the rules, else from `matrix_cells`. Throws InputError if nothing is promised.
std::vector<Cell> gate_cells(const config::Project& project, const GateOptions& options,
                             const index::WheelFolder* release, const std::vector<Cell>& matrix_cells);

/// Checks a release as a whole, as often as a gate waits. Each file is fetched from the index only once.
class ReleaseCheck {
public:
  ReleaseCheck(const index::WheelFolder& release, const rules::ReleasePromise& promise,
               const GateOptions& options, index::Client& client, IndexRef index);

  /// Adds what is wrong, and the order of the uploads, to a plan that has the cells of gate_cells().
  void add_to(Plan& plan);

private:
  /// `published` is null if the index does not have the project.
  void check_uploads(const Listing& own, const Listing* published, Plan& plan);

  const index::WheelFolder& m_release;
  index::Client& m_client;
  IndexRef m_index;
  bool m_must_be_published;
  std::set<std::string> m_announced;  ///< Platforms and Pythons that are given up.
  std::set<std::string> m_confirmed;  ///< Files that the index has served with our bytes.
};

/// A line for each thing that keeps the gate shut.
std::vector<std::string> still_missing(const Plan& plan);

/// Asks `attempt` every `interval` until its plan passes, fails for good, or `patience` is spent.
/// `show` gets each change of what is missing.
Plan wait_for_gate(const std::function<Plan()>& attempt, std::chrono::milliseconds patience,
                   std::chrono::milliseconds interval, const std::function<void(const std::string&)>& show);

}  // namespace cumatrix::plan
