#include "cumatrix/upkeep/init.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/upkeep/edits.hpp"
#include "cumatrix/upkeep/starter_workflow.hpp"

namespace cumatrix::cli {

Subcommand init_command() {
  auto force = std::make_shared<bool>(false);
  Subcommand command{
      .name = "init",
      .summary = "Write the three files and a workflow from the repository's pyproject.toml files",
      .examples = {"cumatrix init && cumatrix plan"}};
  command.flag("--force", *force, "Replace files that are there");
  command.action = [force] {
    const auto kept = [&](const Path& file) -> std::string {
      for (const auto& name : {file, Path(file).replace_extension(".yaml")}) {
        if (!*force && std::filesystem::exists(name)) return name.generic_string();
      }
      return {};
    };
    auto files =
        upkeep::starter_files(kept("ci/test-matrix.yml").empty() ? std::vector<MatrixEntry>{}
                                                                 : matrix::expand(config::load_project({})),
                              PackageFacts::built_in().init);
    std::string text;
    std::erase_if(files, [&](const config::SourceFile& file) {
      const auto there = kept(file.name);
      text += (there.empty() ? "Wrote " + file.name : "Kept  " + there) + "\n";
      return !there.empty();
    });
    upkeep::write_all(files);
    report::deliver(
        {}, text + "Next: set GPU in the matrix and 'runner' in the rules, then try 'cumatrix plan'.\n" +
                upkeep::starter_workflow_advice());
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
