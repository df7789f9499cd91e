#pragma once

#include <vector>

#include "cli/parser.hpp"

// Each is in the file of its name.
namespace cumatrix::cli {

Subcommand completions_command();

/// In the order of the help.
inline std::vector<Subcommand> all_commands() {
  return {
      completions_command(),
  };
}

}  // namespace cumatrix::cli
