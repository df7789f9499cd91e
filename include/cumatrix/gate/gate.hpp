#pragma once

#include <chrono>

#include "cumatrix/plan/planner.hpp"

// May this release go out?
namespace cumatrix::gate {

/// The promised platforms are those of the planner's selection.
/// The last round starts when the patience is spent. Requests that outlast this are to be given up.
constexpr std::chrono::seconds k_time_for_last_round{3};

struct Options {
  std::vector<std::string> pythons;
  std::string glibc;
  std::vector<std::string> dropped;         ///< Platforms, Pythons and glibcs whose loss is announced.
  std::vector<std::string> skipped_extras;  ///< Globs.
  std::vector<Exemption> accepted;          ///< Beside the rules' acceptances.
  bool published = false;                   ///< The index must serve the release's very files.
  std::optional<std::string> tag;
  std::chrono::milliseconds patience{0};
  std::chrono::milliseconds interval{0};
  /// Gets each change of what the gate waits for.
  std::function<void(const std::string&)> on_waiting;
};

/// Plans the matrix's cells and the gate's own, and checks the release as a whole. Does so again every
/// `interval`, until all passes, something fails for good, or `patience` is spent. The planner must be
/// `releasing`. Throws InputError if there is nothing to check, or an option would have no effect.
Plan decide(plan::Planner& planner, const Options& options);

}  // namespace cumatrix::gate
