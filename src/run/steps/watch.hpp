#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// While it lives, each Python process of the cell's environment leaves word of the wheels under test that it
/// imports, and of the tests that pytest runs in it. The suite runs at other times, and leaves none.
class Watch {
public:
  /// Changes the variables that the command will get. Throws Halt.
  Watch(const CellRun& run, Environment& variables);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void record_imports(const Step& step, StepResult& result) const;
  void record_tests(const Secrets& secrets, StepResult& result) const;

private:
  Path m_folder;
  Path m_hook;  ///< The .pth file. Empty for an environment that existed, which is not ours to write in.
};

}  // namespace cumatrix::run
