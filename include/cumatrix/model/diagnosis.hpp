#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/model/suite_report.hpp"

namespace cumatrix {

/// What `doctor` finds on this machine. What it lacks is empty.
struct Diagnosis {
  enum class Index { answers, silent, none, offline, replayed };
  struct CellFit {
    std::string id;
    std::vector<std::string> reasons;  ///< Why the machine does not fit it.
  };

  std::variant<Machine, std::string> machine;  ///< Or why there is no GPU.
  Path toolkit;
  std::string toolkit_version;
  KeyValues pythons;  ///< Version and path.
  bool uv_may_download = false;
  std::string installer;  ///< With its version.
  Path bash;
  Index index = Index::answers;
  std::string index_fault;
  std::vector<CellFit> cells;
  std::size_t nearest = 0;  ///< In `cells`.
};

}  // namespace cumatrix
