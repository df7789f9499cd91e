#include <memory>

#include "cli/commands.hpp"
#include "cli/planning.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/report/plan_output.hpp"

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
  command.option("--format", "NAME", given->output.format, "json is the cell's plan").choices = {"table",
                                                                                                 "json"};
  command.out_option(given->output.file, "Write it here instead of stdout");
  command.action = [given] {
    given->options.cells.selection.cells = {given->cell};
    Planning planning(given->options);
    const Plan planned = planning.plan();
    if (given->output.format == "table") {
      const bool colour = given->output.file.empty() && wants_colour(Stream::out);
      const auto story = planning.planner.explain(planned.cells.front(), given->package);
      write_output(given->output.file, story + "\n" + report::write_plan(planned, "table", colour));
    } else {
      write_output(given->output.file, report::write_plan(planned, given->output.format));
    }
    return exit_code_of(planned, {});
  };
  return command;
}

}  // namespace cumatrix::cli
