#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/matrix/tier_coverage.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {

Subcommand cover_command() {
  struct Arguments {
    FileOptions files;
    std::vector<std::string> tiers;
    std::string strength = "2";
    std::string rows;
    report::Output output;
  };
  static const std::map<std::string, report::Rows> k_rows{{"current", report::Rows::current},
                                                          {"smaller", report::Rows::smaller},
                                                          {"complete", report::Rows::complete}};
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
  add_format_option(command, given->output.format);
  command.out_option(given->output.file, "Write it here instead of stdout");
  given->files.add_to(command);
  command.refuse({"--format"}, "with --rows, which prints YAML", [given] { return !given->rows.empty(); });
  command.refuse({"--strength"}, "with --rows current", [given] { return given->rows == "current"; });
  command.action = [given] {
    const auto project = config::load_project(given->files.paths());
    show_diagnostics(project.warnings);
    const auto tiers = matrix::cover_tiers(project, given->tiers, std::stoul(given->strength));
    std::optional<report::Rows> rows;
    if (!given->rows.empty()) rows = k_rows.at(given->rows);
    report::emit_coverage(tiers, rows, given->output);
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
