#pragma once

#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"

namespace cumatrix::upkeep {

struct InitRequest {
  std::vector<MatrixEntry> kept_rows;  ///< Of a matrix that is there already; the other files follow them.
  config::SourceFile kept_versions;    ///< The pins, if they are there already; new rows follow them.
  std::vector<std::string> workflows;  ///< To take the rows from.
  std::vector<std::string> jobs;       ///< Of those workflows; empty for the ones that seem to test.
};

struct StarterFiles {
  std::vector<config::SourceFile> files;
  std::vector<std::string> notes;  ///< What was left out, assumed or not understood.
};

/// The three files and a workflow, for the packages in the working directory or up to three folders below
/// it. Throws InputError if there is none, or if the workflows give no row.
StarterFiles starter_files(const InitRequest& request, const PackageFacts& usual);

}  // namespace cumatrix::upkeep
