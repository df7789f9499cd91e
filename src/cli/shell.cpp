#include <memory>

#include "cli/commands.hpp"
#include "cli/machine_options.hpp"
#include "cumatrix/run/one_step.hpp"

namespace cumatrix::cli {

Subcommand shell_command() {
  struct Arguments {
    std::string plan;
    std::string cell;
    std::string step;
    std::string keep;
    std::vector<std::string> wheels;
    std::vector<std::string> words;
    MachineOptions machine;
    IndexOptions index;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "shell",
                     .summary = "Open bash in a planned cell's environment, or run what follows -- there",
                     .examples = {"cumatrix shell --plan plan.json --cell 3f9a1c07 --wheels dist",
                                  "cumatrix shell --plan plan.json --cell 3f9a1c07 -- pytest --pdb tests"},
                     .after_dashes = &given->words};
  command.option("--plan", "FILE", given->plan, "The JSON of plan").required = true;
  command.option("--cell", "ID", given->cell, "Any unique part of the cell's id");
  command.option("--step", "ID", given->step, "With this step's packages and folder; default: the last's");
  command.option("--wheels", "[SOURCE=]DIR", given->wheels, "The built wheels that the plan names; repeats");
  command.option("--keep", "DIR", given->keep, "Leave the environment in DIR/ID/env");
  given->machine.add_to(command);
  given->index.add_to(command);
  command.omit({"--record"});
  command.action = [given] {
    const Plan plan = load_plan(given->plan);
    const Cell& cell = chosen_cell(plan, given->cell);
    auto options = given->machine.run_options(given->index, given->wheels);
    options.keep = given->keep;
    index::Client client(given->index.client_options());
    catch_interrupts();
    return static_cast<ExitCode>(run::open_shell(cell, given->step, given->words, options, client));
  };
  return command;
}

}  // namespace cumatrix::cli
