#pragma once

#include <vector>

#include "cli/parser.hpp"

// Each is in the file of its name.
namespace cumatrix::cli {

Subcommand list_command();
Subcommand build_command();
Subcommand plan_command();
Subcommand explain_command();
Subcommand gate_command();
Subcommand inspect_command();
Subcommand run_command();
Subcommand report_command();
Subcommand shell_command();
Subcommand bisect_command();
Subcommand lint_command();
Subcommand diff_command();
Subcommand bump_command();
Subcommand cover_command();
Subcommand init_command();
Subcommand doctor_command();
Subcommand cache_command();
Subcommand completions_command();

/// In the order of the help.
inline std::vector<Subcommand> all_commands() {
  return {list_command(),    build_command(), plan_command(),       explain_command(), gate_command(),
          inspect_command(), run_command(),   report_command(),     shell_command(),   bisect_command(),
          lint_command(),    diff_command(),  bump_command(),       cover_command(),   init_command(),
          doctor_command(),  cache_command(), completions_command()};
}

}  // namespace cumatrix::cli
