#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::cli {
namespace {

std::string bash_completions(const std::vector<Subcommand>& commands) {
  std::string values, options, names;
  for (const auto& command : commands) {
    std::string words = "--help", choices;
    for (const auto& option : command.options) {
      if (option.positional()) {
        choices = join(option.choices, " ");
        continue;
      }
      words += " " + option.name;
      if (option.kind == Option::Kind::flag) continue;
      values +=
          fmt::format("    '{} {}') words='{}' ;;\n", command.name, option.name, join(option.choices, " "));
    }
    options += fmt::format("    '{} '*) if [[ $word == -* ]]; then words='{}'; else words='{}'; fi ;;\n",
                           command.name, words, choices);
    names += command.name + " ";
  }
  return fmt::format(R"sh(_cumatrix() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}{}  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _cumatrix cumatrix
)sh",
                     values, options, names);
}

std::string fish_completions(const std::vector<Subcommand>& commands) {
  const auto quoted = [](const std::string& text) {
    return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
  };
  std::string script;
  for (const auto& command : commands) {
    script += fmt::format("complete -c cumatrix -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          quoted(command.summary));
    for (const auto& option : command.options) {
      if (option.positional() && option.choices.empty()) continue;
      script += fmt::format("complete -c cumatrix -n '__fish_seen_subcommand_from {}'", command.name);
      if (!option.positional()) script += " -l " + option.name.substr(2);
      if (option.kind != Option::Kind::flag) script += " -r";
      if (!option.choices.empty()) script += " -f -a " + quoted(join(option.choices, " "));
      script += " -d " + quoted(option.help) + "\n";
    }
  }
  return script;
}

}  // namespace

Subcommand completions_command() {
  auto shell = std::make_shared<std::string>();
  Subcommand command{.name = "completions",
                     .summary = "Print a shell's completion script",
                     .examples = {"source <(cumatrix completions bash)"}};
  auto& argument = command.option("SHELL", "", *shell, "The shell");
  argument.choices = {"bash", "zsh", "fish"};
  argument.required = true;
  command.action = [shell] {
    if (*shell == "zsh") write_to(Stream::out, "autoload -Uz bashcompinit && bashcompinit\n");
    write_to(Stream::out, (*shell == "fish" ? fish_completions : bash_completions)(all_commands()));
    return ExitCode::ok;
  };
  return command;
}

}  // namespace cumatrix::cli
