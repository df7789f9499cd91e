#pragma once

#include <string>
#include <vector>

namespace cumatrix {

/// What changed between two lists, plans or reports.
struct Diff {
  /// One change, with the ids of all the cells that it happened in.
  struct Change {
    std::string subject;  ///< A package, an install group, a row's key, "status" and so on.
    std::string before;   ///< Empty if it was not there.
    std::string after;
    std::vector<std::string> cells;
  };
  /// A cell whose CUDA or torch moved, and with that its id.
  struct Renamed {
    std::string before;
    std::string after;
  };
  struct Blocked {
    std::string id;
    std::string cause;
  };

  std::vector<std::string> added;  ///< Ids, as in `removed`. Neither holds the renamed.
  std::vector<std::string> removed;
  std::vector<Renamed> renamed;
  std::vector<Change> rows;
  std::vector<Change> sources;
  std::vector<Change> jobs;  ///< Runner, variables and steps.
  std::vector<Change> packages;
  std::vector<Change> verdicts;
  std::vector<Blocked> newly_blocked;      ///< And not waived.
  std::vector<std::string> coverage_lost;  ///< In words.
  // Of reports alone.
  std::vector<Change> tests;     ///< And the suite's checks.
  std::vector<Change> counts;    ///< Of the tests that ran, where that fell.
  std::vector<Change> machines;  ///< Runner, GPU, driver, loaded libraries and the like.
  std::vector<std::string> newly_failed;
  std::vector<std::string> remarks;

  bool is_worse() const {
    return !newly_blocked.empty() || !coverage_lost.empty() || !newly_failed.empty() || !counts.empty();
  }
};

}  // namespace cumatrix
