#include "cumatrix/upkeep/init.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/upkeep/edits.hpp"

namespace cumatrix::cli {

Subcommand init_command() {
  auto force = std::make_shared<bool>(false);
  Subcommand command{
      .name = "init",
      .summary = "Write the three files and a workflow from the repository's pyproject.toml files",
      .examples = {"cumatrix init && cumatrix plan"}};
  command.flag("--force", *force, "Replace files that are there");
  command.action = [force] {
    auto files = upkeep::starter_files();
    std::string text;
    std::erase_if(files, [&](const config::SourceFile& file) {
      const bool kept = !*force && (std::filesystem::exists(file.name) ||
                                    std::filesystem::exists(Path(file.name).replace_extension(".yaml")));
      text += (kept ? "Kept  " : "Wrote ") + file.name + "\n";
      return kept;
    });
    upkeep::write_all(files);
    write_output("", text +
                         "Next: set GPU in the matrix and 'runner' in the rules, then try 'cumatrix plan'.\n"
                         "The workflow installs cumatrix from its wheels: put them in ci/cumatrix.\n");
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
