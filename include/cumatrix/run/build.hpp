#pragma once

#include <map>

#include "cumatrix/model/build.hpp"
#include "cumatrix/run/run.hpp"

namespace cumatrix::run {

struct BuildOptions {
  std::map<std::string, Path> folders;  ///< By source; each recipe's must be there.
  std::string python;                   ///< Used for the recipes that it suits.
  std::string installer;                ///< "uv" or "pip"; empty for uv where there is one.
  Path cuda_home;                       ///< The toolkit to build with; empty for the machine's own.
  bool offline = false;
  /// The folders are our own. Keep a dependency that was built from the same commit or sdist before, and give
  /// the same sources the same bytes, where the backend can.
  bool reuse = false;
};

struct BuildResult {
  BuildRecord record;
  Path wheel;  ///< Empty unless it was built.
};

/// Makes each recipe's wheel, with the log on stderr. A wheel under test goes to the top of its folder,
/// where it replaces the earlier builds for its target. A dependency, and the record of any failure, gets a
/// folder of its own under `built/` there.
std::vector<BuildResult> build_wheels(const std::vector<Recipe>& recipes, const BuildOptions& options,
                                      index::Client& client);

/// Those that run_cells_here() would run, once they are planned.
std::vector<Cell> cells_for_this_machine(const std::vector<Cell>& cells, const Options& options);

}  // namespace cumatrix::run
