#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {

Subcommand explain_command() {
  struct Arguments {
    PlanOptions options;
    std::string cell;
    std::string package;
    report::Output output;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "explain",
                     .summary = "Follow one cell from its row to each file taken or refused",
                     .examples = {"cumatrix explain 3f9a1c07", "cumatrix explain 3f9a1c07 --package numpy"}};
  command.option("CELL", "", given->cell, "Any unique part of the cell's id").required = true;
  command.option("--package", "NAME", given->package, "Show this package alone, with every release and file");
  given->options.add_to(command);
  command.section = "Output";
  add_format_option(command, given->output.format).help = "json is the cell's plan";
  command.out_option(given->output.file, "Write it here instead of stdout");
  command.omit({"--cell"});
  command.refuse({"--package"}, "with --format json",
                 [given] { return given->output.format == report::Format::json; });
  command.action = [given] {
    given->options.cells.selection.cells = {given->cell};
    Planning planning(given->options);
    const Plan planned = planning.planner.plan();
    if (planned.cells.empty())
      throw InputError({"--changed-since"}, "it leaves this cell out: " + planned.left_out.front().reason);
    Explanation explanation;
    if (given->output.format == report::Format::table)
      explanation = planning.planner.explain(planned.cells.front(), given->package);
    report::emit_explanation(planned, explanation, given->output);
    given->options.index.save_recording(planning.client, planned);
    return exit_code_of(planned, {});
  };
  return command;
}

}  // namespace cumatrix::cli
