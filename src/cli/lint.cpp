#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/report/emit.hpp"
#include "cumatrix/upkeep/pins.hpp"

namespace cumatrix::cli {

Subcommand lint_command() {
  struct Arguments {
    FileOptions files;
    report::Output output;
    bool strict = false;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "lint",
                     .summary = "Find faults in the three files and the pins elsewhere, with no network",
                     .examples = {"cumatrix lint"}};
  command.flag("--strict", given->strict, "Exit 1 for warnings too");
  add_format_option(command, given->output.format);
  command.out_option(given->output.file, "Write it here instead of stdout");
  given->files.add_to(command);
  command.action = [given] {
    const auto findings = upkeep::lint_all(config::load_project(given->files.paths()),
                                           [](const std::string& name) { return read_file(name); });
    report::emit_findings(findings, given->output);
    const auto fails = [&](const Diagnostic& finding) {
      return given->strict || finding.severity == Severity::error;
    };
    return std::any_of(findings.begin(), findings.end(), fails) ? ExitCode::no : ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
