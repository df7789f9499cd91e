#pragma once

#include <future>
#include <string>
#include <variant>
#include <vector>

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// The cumatrix-suite beside our own executable.
Path suite_path();

/// This machine as the suite sees it with these variables added, or why it has no usable GPU.
std::variant<Machine, std::string> probe_machine(const KeyValues& added = {});

/// Runs the checks of every route, and records them. Throws Halt for a bad runner.
void run_suite(CellRun& run, const Step& step, StepResult& result);

/// Imports the cell's packages while the native routes run, and leaves the GPU to them until finish().
class PythonRoute {
public:
  PythonRoute(CellRun& run, const Step& step, Stack stack);
  PythonRoute(const PythonRoute&) = delete;
  PythonRoute& operator=(const PythonRoute&) = delete;
  ~PythonRoute();

  /// Adds its checks, and the libraries that they loaded.
  void finish(std::uint64_t seed, StepResult& result);

private:
  CellRun& m_run;
  const Step& m_step;
  Stack m_stack;
  Path m_folder;
  std::future<ProcessResult> m_process;  ///< Not valid if it has nothing to check.
};

}  // namespace cumatrix::run
