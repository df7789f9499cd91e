#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/matrix/tier_coverage.hpp"

namespace cumatrix::cli {

Subcommand cover_command() {
  struct Arguments {
    FileOptions files;
    std::vector<std::string> tiers;
    std::string strength = "2";
    std::string rows;
    std::string format = "table";
    std::string out;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{
      .name = "cover",
      .summary = "Show which pairs of values a tier misses, and which rows it could do without",
      .examples = {"cumatrix cover --tier pull-request", "cumatrix cover --rows smaller --out smaller.yml"}};
  command.list("--tier", "NAME,...", given->tiers, "Only these tiers");
  command.option("--strength", "N", given->strength, "Values in a combination, by default 2").choices = {
      "1", "2", "3", "4"};
  command.option("--rows", "WHICH", given->rows, "Print a matrix of plain rows instead").choices = {
      "current", "smaller", "complete"};
  command.option("--format", "NAME", given->format, "The form of the output").choices = {"table", "json"};
  command.out_option(given->out, "Write it here instead of stdout");
  given->files.add_to(command);
  command.action = [given] {
    const auto project = config::load_project(given->files.paths());
    show_diagnostics(project.warnings);
    const auto tiers = matrix::cover_tiers(project, given->tiers, std::stoul(given->strength));
    write_output(given->out, !given->rows.empty()      ? matrix::coverage_as_matrix(tiers, given->rows)
                             : given->format == "json" ? matrix::coverage_as_json(tiers)
                                                       : matrix::coverage_as_text(tiers));
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
