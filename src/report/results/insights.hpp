#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cumatrix/report/emit.hpp"

// What only the whole run shows.
namespace cumatrix::report {

/// "all 6 are CUDA 12.9 on Windows; 0 of 41 others": the one or two traits of all `failures` that the
/// fewest `others` have. Empty for one failure, or if most of the others have them too.
std::string shared_by(const std::vector<const Cell*>& failures, const std::vector<const Cell*>& others,
                      const std::map<std::string, std::vector<std::string>>& further_by_id = {});

/// shared_by() for the cells that failed, against those that passed.
std::string shared_by_failures(const Report& report);

std::vector<const Cell*> passing_cells(const Report& report);

struct NeverRun {
  std::string name;
  std::size_t cells = 0;  ///< That skipped it.
  std::string reason;     ///< The first cell's.
};
/// The users' tests that some cell skipped and none ran.
std::vector<NeverRun> tests_never_run(const Report& report);
/// The suite's checks that applied to no cell, by any route.
std::vector<NeverRun> checks_never_run(const Report& report);

/// By cell id: a warning for each step that passed with under half as many tests as it runs in other cells.
std::map<std::string, std::vector<Finding>> few_tests(const Report& report);

/// Seconds, the largest first.
using Durations = std::vector<std::pair<std::string, double>>;
struct TimeSpent {
  double total = 0;  ///< Over all attempts.
  Durations by_part;
  Durations by_gpu;
};
TimeSpent time_spent(const Report& report);

struct Addition {
  std::string step;
  std::string package;
  std::string version;  ///< Empty if the step removed it.
  std::size_t cells = 0;
};
std::vector<Addition> unplanned_additions(const Report& report);

}  // namespace cumatrix::report
