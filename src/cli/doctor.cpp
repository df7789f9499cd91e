#include "cumatrix/run/doctor.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct DoctorArguments {
  FileOptions files;
  SelectionOptions cells;
  IndexOptions index{.retry_for = "3s"};
  run::Options options;
  std::string cuda_home;
  report::Output output;
};

std::vector<Cell> cells_to_hold_against_machine(const DoctorArguments& given) {
  auto paths = given.files.paths();
  paths.needs_matrix = false;
  const auto project = config::load_project(paths);
  auto warnings = project.warnings;
  auto cells = matrix::make_cells(project, {}, warnings);
  const auto& selection = given.cells.selection;
  if (cells.empty() && selection.to_string().empty()) return cells;
  return matrix::select(project, std::move(cells), selection);
}

}  // namespace

Subcommand doctor_command() {
  auto given = std::make_shared<DoctorArguments>();
  Subcommand command{.name = "doctor",
                     .summary = "Say what this machine has, and which cells it fits",
                     .examples = {"cumatrix doctor", "cumatrix doctor --tier nightly --format json"}};
  command.option("--cuda-home", "DIR", given->cuda_home,
                 "The toolkit of LOCAL_CTK cells; default: CUDA_HOME");
  add_format_option(command, given->output.format);
  given->files.add_to(command);
  given->cells.add_to(command);
  given->index.add_to(command);
  command.omit({"--changed-since", "--index", "--refresh", "--record", "--replay"});
  command.refuse({"--index-url", "--cache-dir"}, "with --offline", [given] { return given->index.offline; });
  command.action = [given] {
    given->options.cuda_home = given->cuda_home;
    given->options.offline = given->index.offline;
    given->options.addresses = given->index.addresses();
    auto asking = given->index.client_options();
    asking.refresh = true;
    index::Client client(asking);
    const auto cells = cells_to_hold_against_machine(*given);
    report::emit_diagnosis(run::diagnose(cells, given->options, client), given->output);
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
