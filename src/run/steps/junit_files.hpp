#pragma once

#include "cumatrix/run/turn.hpp"
#include "run/cell_run.hpp"

namespace cumatrix::run {

/// The JUnit files that one command writes. Cells and steps may share a folder, so while it lives, any other
/// run whose patterns could match the same files waits.
class JunitFiles {
public:
  /// Make it before the command starts.
  JunitFiles(CellRun& run, const Step& step, Path folder);

  /// Reads those that are new, and copies them beside the result.
  void collect(StepResult& result) const;

private:
  using WriteTimes = std::map<Path, std::filesystem::file_time_type>;

  void wait_for_turn();
  WriteTimes matching(const std::string& glob) const;

  CellRun& m_run;
  const Step& m_step;
  Path m_folder;
  std::optional<Turn> m_turn;
  WriteTimes m_before;
};

}  // namespace cumatrix::run
