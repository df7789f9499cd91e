#include "cumatrix/upkeep/init.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/upkeep/edits.hpp"
#include "cumatrix/upkeep/starter_workflow.hpp"

namespace cumatrix::cli {
namespace {

struct InitArguments {
  upkeep::InitRequest request;
  bool force = false;
};

ExitCode run_init(InitArguments given) {
  const auto kept = [&](const Path& file) -> std::string {
    for (const auto& name : {file, Path(file).replace_extension(".yaml")}) {
      if (!given.force && std::filesystem::exists(name)) return name.generic_string();
    }
    return {};
  };
  if (const auto matrix = kept("ci/test-matrix.yml"); !matrix.empty()) {
    if (!given.request.workflows.empty())
      throw InputError({"--from"}, matrix + " is there already",
                       "remove it, or give --force to replace every file");
    given.request.kept_rows = matrix::expand(config::load_project({}));
  }
  if (const auto pins = kept("ci/versions.yml"); !pins.empty())
    given.request.kept_versions = {pins, read_file(pins).value_or("")};
  auto [files, notes] = upkeep::starter_files(given.request, PackageFacts::built_in());
  std::string text;
  std::erase_if(files, [&](const config::SourceFile& file) {
    const auto there = kept(file.name);
    text += (there.empty() ? "Wrote " + file.name : "Kept  " + there) + "\n";
    return !there.empty();
  });
  upkeep::write_all(files);
  if (!notes.empty()) text += printable("To look at:\n  " + join(notes, "\n  ") + "\n");
  report::deliver({}, text + "Next: check 'runner' in the rules, then try 'cumatrix plan'.\n" +
                          upkeep::starter_workflow_advice());
  return ExitCode::ok;
}

}  // namespace

Subcommand init_command() {
  auto given = std::make_shared<InitArguments>();
  Subcommand command{
      .name = "init",
      .summary = "Write the three files and a workflow from the repository's packages and tests",
      .examples = {"cumatrix init && cumatrix plan", "cumatrix init --from .github/workflows/test.yml"}};
  command.option("--from", "WORKFLOW", given->request.workflows,
                 "Take the rows from this workflow's matrices; repeats");
  command.list("--job", "ID,...", given->request.jobs, "Only these jobs of it");
  command.flag("--force", given->force, "Replace files that are there");
  command.refuse({"--job"}, "without --from", [given] { return given->request.workflows.empty(); });
  command.action = [given] { return run_init(*given); };
  return command;
}

}  // namespace cumatrix::cli
