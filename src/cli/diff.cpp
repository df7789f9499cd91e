#include "cumatrix/matrix/diff.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {

Subcommand diff_command() {
  struct Arguments {
    std::string before;
    std::string after;
    report::Output output;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "diff",
                     .summary = "Say what changed between two lists or plans",
                     .examples = {"cumatrix diff last-green.json plan.json",
                                  "cumatrix diff base.json head.json --format markdown"}};
  command.option("OLD", "FILE", given->before, "The JSON of list or plan").required = true;
  command.option("NEW", "FILE", given->after, "Likewise").required = true;
  add_output_options(command, given->output, report::k_diff_formats);
  command.action = [given] {
    const Plan before = load_plan(given->before);
    const auto diff = matrix::diff(before, load_plan(given->after));
    report::emit_diff(diff, given->output);
    return diff.is_worse() ? ExitCode::no : ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
