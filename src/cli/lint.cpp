#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/publish.hpp"
#include "cumatrix/upkeep/pins.hpp"

namespace cumatrix::cli {

Subcommand lint_command() {
  struct Arguments {
    FileOptions files;
    bool strict = false;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "lint",
                     .summary = "Find faults in the three files and the pins elsewhere, with no network",
                     .examples = {"cumatrix lint"}};
  command.flag("--strict", given->strict, "Exit 1 for warnings too");
  given->files.add_to(command);
  command.action = [given] {
    const auto findings = upkeep::lint_all(config::load_project(given->files.paths()),
                                           [](const std::string& name) { return read_file(name); });
    std::string text;
    std::size_t faults = 0;
    for (const auto& finding : findings) {
      text += finding.to_string() + "\n";
      faults += finding.severity == Severity::error ? 1 : 0;
    }
    write_output("", fmt::format("{}{}, {}\n", text, count_of(faults, "fault"),
                                 count_of(findings.size() - faults, "warning")));
    github::annotate(findings);
    return (given->strict ? findings.size() : faults) > 0 ? ExitCode::no : ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
