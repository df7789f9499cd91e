#include "cumatrix/matrix/diff.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

Diff diff_of_files(const std::string& before, const std::string& after) {
  constexpr std::size_t k_limit = std::size_t{1} << 30;
  const auto old_text = read_input_file(before, k_limit), new_text = read_input_file(after, k_limit);
  const auto old_run = run_record_from_json(old_text, before),
             new_run = run_record_from_json(new_text, after);
  if (old_run && new_run) return matrix::diff(*old_run, *new_run);
  if (old_run || new_run) {
    throw InputError({old_run ? before : after}, "this is a report, and the other file is not",
                     "give two plans, or two reports");
  }
  const Plan old_plan = plan_from_json(old_text, before);
  return matrix::diff(old_plan, plan_from_json(new_text, after));
}

}  // namespace

Subcommand diff_command() {
  struct Arguments {
    std::string before;
    std::string after;
    report::Output output;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "diff",
                     .summary = "Say what changed between two lists, plans or reports",
                     .examples = {"cumatrix diff last-green.json plan.json",
                                  "cumatrix diff base.json head.json --format markdown"}};
  command.option("OLD", "FILE", given->before, "The JSON of list, plan or report").required = true;
  command.option("NEW", "FILE", given->after, "Likewise").required = true;
  add_output_options(command, given->output, report::k_diff_formats);
  command.action = [given] {
    const auto diff = diff_of_files(given->before, given->after);
    report::emit_diff(diff, given->output);
    return diff.is_worse() ? ExitCode::no : ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
