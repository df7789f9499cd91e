#pragma once

#include <future>
#include <vector>

#include "cumatrix/model/result.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

struct CellRun;

/// Tries the import of each wheel under test, on threads of its own while the steps run.
class ImportTrials {
public:
  ImportTrials() = default;
  ImportTrials(const ImportTrials&) = delete;
  ImportTrials& operator=(const ImportTrials&) = delete;
  ~ImportTrials();

  /// Call after an install, so as not to hold that up. Only the first call counts.
  void start(CellRun& run);
  /// After the last step: waits for them, but not long for the variables, and fills in the result.
  void finish(CellRun& run);

private:
  Path m_folder;
  std::vector<std::future<std::optional<ImportTrial>>> m_trials;
};

}  // namespace cumatrix::run
