#pragma once

#include <chrono>

#include "cumatrix/model/bisection.hpp"
#include "cumatrix/plan/planner.hpp"
#include "cumatrix/run/run.hpp"

namespace cumatrix::triage {

struct Options {
  run::Options run;  ///< Its `results` is not used: trials leave none.
  std::string step;  ///< The one that fails; empty to find it by running the whole cell.
  std::chrono::milliseconds time_limit = std::chrono::hours(1);
  Path journals;         ///< Where a search that has not ended keeps its trials.
  bool restart = false;  ///< Forget those.
};

/// Finds why a cell that passed as `good` fails as `bad`, with its progress on stderr. The planner has
/// today's wheels, and asks `client`. Throws InputError unless both cells are ready. Call catch_interrupts()
/// first.
Bisection bisect(const Cell& good, const Cell& bad, const Options& options, plan::Planner& planner,
                 index::Client& client);

}  // namespace cumatrix::triage
