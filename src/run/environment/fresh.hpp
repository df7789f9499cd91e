#pragma once

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// For a `fresh` step, gives the run an empty environment for as long as this lives, and then the shared one
/// back. For any other step it does nothing.
class StepEnvironment {
public:
  /// Throws Halt.
  StepEnvironment(CellRun& run, const Step& step);
  StepEnvironment(const StepEnvironment&) = delete;
  StepEnvironment& operator=(const StepEnvironment&) = delete;
  ~StepEnvironment();

private:
  CellRun& m_run;
  std::optional<Interpreter> m_shared;
  decltype(CellRun::placed) m_placed;
};

}  // namespace cumatrix::run
