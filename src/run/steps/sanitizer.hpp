#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// Puts a step's command under compute-sanitizer, and reads its logs afterwards. They decide, since a script
/// may drop an exit code.
class SanitizedCommand {
public:
  /// Does nothing for a step that has no sanitizer.
  SanitizedCommand(CellRun& run, const Step& step, Command& command);

  /// Empty unless the sanitizer cannot be started, in which case the command must not run.
  const std::string& obstacle() const { return m_obstacle; }
  void record(StepResult& result) const;

private:
  CellRun& m_run;
  Path m_logs;
  std::string m_description;
  std::string m_obstacle;
};

}  // namespace cumatrix::run
