#pragma once

#include <chrono>
#include <functional>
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

/// Adds what is wrong with the release as a whole, and the order of its uploads, to the plan.
void check_release(const index::WheelFolder& release, const rules::ReleasePromise& promise,
                   const GateOptions& options, index::Client& client, const IndexRef& index, Plan& plan);

/// A line for each thing that keeps the gate shut.
std::vector<std::string> still_missing(const Plan& plan);

/// Asks `attempt` every `interval` until its plan passes, fails for good, or `patience` is spent.
/// `show` gets each change of what is missing.
Plan wait_for_gate(const std::function<Plan()>& attempt, std::chrono::milliseconds patience,
                   std::chrono::milliseconds interval, const std::function<void(const std::string&)>& show);

}  // namespace cumatrix::plan
