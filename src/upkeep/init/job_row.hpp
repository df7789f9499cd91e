#pragma once

#include <optional>

#include "cumatrix/model/row.hpp"
#include "upkeep/init/writing.hpp"

namespace cumatrix::upkeep {

/// What a workflow says of one job, with its expressions filled in.
struct WorkflowJob {
  std::string id;
  KeyValues matrix;
  KeyValues
      settings;  ///< Its inputs and variables, "runs-on", "container", and the like of its set-up steps.
};

/// For a job that does not say.
struct AssumedVersions {
  std::string python;
  std::string newest_python;
  std::vector<std::string> toolkits;      ///< Our usual one of each major, oldest first.
  std::vector<std::string> own_toolkits;  ///< Those that the project can use.
};

struct JobRow {
  MatrixEntry entry;
  std::string system;    ///< The job's own words for its machine.
  std::string left_out;  ///< Why it can be no row; empty if it can.
  std::vector<std::string> assumptions;
  std::vector<std::string> own_keys;  ///< Those of its row that mean nothing to us.
};

JobRow row_of_job(const WorkflowJob& job, const AssumedVersions& assumed);

/// Whether a runner's labels speak of a GPU.
bool is_gpu_machine(const std::string& labels);

/// The row's key that a workflow's key usually means, or "os" for the machine; empty for any other.
std::string meaning_of_key(const std::string& key);

/// Lower-case runs of letters and digits.
std::vector<std::string> words_in(const std::string& text);

}  // namespace cumatrix::upkeep
