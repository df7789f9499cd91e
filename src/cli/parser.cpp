#include "cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <sstream>

#include "cumatrix/base/outputs.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::cli {
namespace {

constexpr const char* k_about =
    "Expands a CUDA test matrix, proves that each cell can install, and tests it on its GPU.";
constexpr const char* k_footer =
    "Example:\n  cumatrix plan --tier pull-request\n\n"
    "Exit codes: 0 all is well, 1 a definite no, 2 bad input or usage, 3 could not find out.";

Option& append_option(Subcommand& command, Option option) {
  option.section = command.section;
  return command.options.emplace_back(std::move(option));
}

void declare_option(CLI::App& app, const Option& option) {
  if (option.kind == Option::Kind::flag) {
    app.add_flag_callback(option.name, [&option] { option.take(""); }, option.help)->group(option.section);
    return;
  }
  auto* added = app.add_option(option.name)->description(option.help)->each(option.take);
  added->type_name(option.value_name)->required(option.required)->group(option.section);
  if (!option.choices.empty()) {
    added->description(fmt::format("{}: {}", option.help, list_in_words(option.choices, "or")));
    added->check(CLI::IsMember(option.choices).description(""));
  }
  if (option.kind == Option::Kind::repeated) {
    added->take_all();
    if (option.positional()) added->expected(1, -1)->allow_extra_args();
  }
}

InputError unknown_word(const std::string& word, std::string_view what, const std::vector<std::string>& known,
                        const std::string& help) {
  const auto meant = likely_meant(word.substr(0, word.find('=')), known);
  return {Location{}, fmt::format("unknown {} '{}'", what, word),
          meant ? fmt::format("did you mean {}?", *meant) : help};
}

bool is_among(const Option& option, const std::vector<std::string>& names) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return name == option.name || name == option.section; });
}

void refuse_idle_options(const Subcommand& command, const CLI::App& parsed) {
  for (const auto& option : command.options) {
    // An empty value, as from a workflow's unset variable, asks for nothing.
    if (join(parsed.get_option(option.name)->results(), "").empty()) continue;
    for (const auto& refusal : command.refusals) {
      if (is_among(option, refusal.names) && refusal.applies())
        throw InputError({option.name}, "it has no effect " + refusal.when, "leave it out");
    }
  }
}

void declare_outputs(const Subcommand& command, const CLI::App& parsed) {
  std::map<Path, std::string> taken;
  for (const auto& option : command.options) {
    if (!is_among(option, {"--out", "--save", "--record"})) continue;
    for (const auto& file : parsed.get_option(option.name)->results()) {
      if (file.empty() || file == "-") continue;
      declare_output(option.name, file);
      const auto& first =
          taken.emplace(std::filesystem::absolute(file).lexically_normal(), option.name).first->second;
      if (first != option.name && (first == "--record" || option.name == "--record"))
        throw InputError({option.name}, fmt::format("{} writes {} too", first, file), "give it another name");
      if (file.ends_with(".whl")) require_not_an_output(file);
    }
  }
}

}  // namespace

void Subcommand::omit(const std::vector<std::string>& names) {
  std::erase_if(options, [&](const Option& option) { return is_among(option, names); });
}

void Subcommand::refuse(std::vector<std::string> names, std::string when, std::function<bool()> applies) {
  refusals.push_back({std::move(names), std::move(when), std::move(applies)});
}

Option& Subcommand::flag(std::string name, bool& target, std::string help) {
  return append_option(*this, {.kind = Option::Kind::flag,
                               .name = std::move(name),
                               .help = std::move(help),
                               .take = [&target](const std::string&) { target = true; }});
}

Option& Subcommand::option(std::string name, std::string value_name, std::string& target, std::string help) {
  return append_option(*this, {.name = std::move(name),
                               .value_name = std::move(value_name),
                               .help = std::move(help),
                               .take = [&target](const std::string& value) { target = value; }});
}

Option& Subcommand::option(std::string name, std::string value_name, std::vector<std::string>& target,
                           std::string help) {
  return append_option(*this, {.kind = Option::Kind::repeated,
                               .name = std::move(name),
                               .value_name = std::move(value_name),
                               .help = std::move(help),
                               .take = [&target](const std::string& value) { target.push_back(value); }});
}

Option& Subcommand::out_option(std::string& target, std::string help) {
  auto& added = option("--out", "FILE", target, std::move(help));
  added.take = [&target](const std::string& value) { target = value == "-" ? "" : value; };
  return added;
}

Option& Subcommand::list(std::string name, std::string value_name, std::vector<std::string>& target,
                         std::string help) {
  auto& added = option(std::move(name), std::move(value_name), target, std::move(help));
  added.take = [&target, option = added.name](const std::string& value) {
    // An unset variable of a workflow must not select everything.
    if (value.find_first_not_of(", ") == std::string::npos) throw InputError({option}, "its value is empty");
    for (const auto& piece : split(value, ',')) {
      if (!trim(piece).empty()) target.emplace_back(trim(piece));
    }
  };
  return added;
}

ExitCode dispatch(const std::vector<Subcommand>& commands, std::vector<std::string> arguments) {
  CLI::App app(k_about, "cumatrix");
  app.set_version_flag("--version", "cumatrix " CUMATRIX_VERSION);
  app.footer(k_footer)->require_subcommand(0, 1)->allow_extras();
  std::vector<std::string> names;
  for (const auto& command : commands) {
    auto* sub = app.add_subcommand(command.name, command.summary)->group("Commands");
    sub->footer("Examples:\n  " + join(command.examples, "\n  "));
    for (const auto& option : command.options) declare_option(*sub, option);
    names.push_back(command.name);
  }

  const auto chosen = std::find(names.begin(), names.end(), arguments.empty() ? "" : arguments.front());
  const auto help = fmt::format("see 'cumatrix {}--help'", chosen == names.end() ? "" : *chosen + " ");
  if (auto* rest = chosen == names.end() ? nullptr : commands.at(chosen - names.begin()).after_dashes) {
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end()) rest->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text, text);
    write_to(Stream::out, text.str());
    return ExitCode::ok;
  } catch (const CLI::ParseError& error) {
    throw InputError(Location{}, error.what(), help);
  }

  const auto extras = app.remaining(true);
  if (chosen == names.end()) {
    if (!extras.empty()) throw unknown_word(extras.front(), "command", names, help);
    write_to(Stream::error, app.help());
    return ExitCode::bad_input;
  }
  const auto& command = commands[static_cast<std::size_t>(chosen - names.begin())];
  if (!extras.empty()) {
    std::vector<std::string> known;
    for (const auto& option : command.options) known.push_back(option.name);
    throw unknown_word(extras.front(), extras.front().starts_with('-') ? "option" : "argument", known, help);
  }
  refuse_idle_options(command, *app.get_subcommand(command.name));
  declare_outputs(command, *app.get_subcommand(command.name));
  return command.action();
}

}  // namespace cumatrix::cli
