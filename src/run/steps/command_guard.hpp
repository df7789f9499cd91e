#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// Keeps one step's command from testing something else than the cell's environment: the runner's own
/// Python, reached through a tool on PATH, or the checkout's sources in place of a wheel under test.
class CommandGuard {
public:
  /// Changes the variables that the command will get.
  CommandGuard(CellRun& run, Environment& variables);

  /// After the command: each module of a wheel under test that came from outside the environment.
  std::vector<std::string> foreign_imports() const;

private:
  Path m_import_log;
};

}  // namespace cumatrix::run
