#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

// Commands describe their options as data. One file hands that to CLI11, whose header is slow to
// compile, and another turns it into shell completions.
namespace cumatrix::cli {

struct Option {
  enum class Kind { flag, single, repeated };

  Kind kind = Kind::single;
  std::string name;        ///< "--tier", or a positional argument's "CELL".
  std::string value_name;  ///< As the help shows it.
  std::string help;
  std::string section = "Options";
  std::vector<std::string> choices;
  bool required = false;
  std::function<void(const std::string&)> take;

  bool positional() const { return !name.starts_with('-'); }
};

/// Options that would do nothing in some combination.
struct Refusal {
  std::vector<std::string> names;
  std::string when;  ///< Ends the sentence "it has no effect ...".
  std::function<bool()> applies;
};

/// The variables given to these functions must outlive the command; keep them in its action.
/// A returned Option may be changed until the next one is added.
struct Subcommand {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::function<ExitCode()> action;
  std::vector<std::string>* after_dashes = nullptr;  ///< If set, it takes all that follows `--`.
  std::vector<Option> options;
  std::vector<Refusal> refusals;
  std::string section = "Options";  ///< Of the help, for the options added from now on.

  Option& flag(std::string name, bool& target, std::string help);
  Option& option(std::string name, std::string value_name, std::string& target, std::string help);
  /// May be given many times.
  Option& option(std::string name, std::string value_name, std::vector<std::string>& target,
                 std::string help);
  /// Like the last, and each may be a list with commas.
  Option& list(std::string name, std::string value_name, std::vector<std::string>& target, std::string help);
  /// --out FILE; "-" leaves `target` empty, for stdout.
  Option& out_option(std::string& target, std::string help);

  /// An option is honoured or refused. In these two a name may also be that of a whole section.
  /// Takes back shared options that this command has no use for.
  void omit(const std::vector<std::string>& names);
  /// Makes it bad usage to give one of these if `applies`, which is asked once all arguments are taken.
  void refuse(std::vector<std::string> names, std::string when, std::function<bool()> applies);
};

/// Parses the arguments and runs the command's action. Throws InputError for bad usage.
ExitCode dispatch(const std::vector<Subcommand>& commands, std::vector<std::string> arguments);

}  // namespace cumatrix::cli
