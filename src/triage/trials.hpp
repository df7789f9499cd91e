#pragma once

#include <map>
#include <string>

#include "cumatrix/triage/bisect.hpp"

namespace cumatrix::triage {

/// On stderr.
void show_progress(const std::string& line);

/// Runs cells within the time limit. Each result is kept in a journal, from which a later search of the same
/// two cells takes it.
class Trials {
public:
  Trials(const Cell& good, const Cell& bad, const Options& options, index::Client& client);

  /// `step` is the last, or empty for a whole cell. Throws Stopped at the time limit or after Ctrl-C, and
  /// SystemError if the machine or an index kept the cell from running.
  Result run(Cell cell, const std::string& step, const std::string& title);
  void check_time() const;
  /// Removes the journal.
  void finish() const;

  int count() const { return m_count; }

private:
  const Options& m_options;
  index::Client& m_client;
  Path m_journal;
  std::chrono::steady_clock::time_point m_deadline;
  std::map<std::string, int> m_times_run;  ///< By digest.
  int m_count = 0;
};

}  // namespace cumatrix::triage
