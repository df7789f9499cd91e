#include "cumatrix/base/process.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

ProcessResult not_started(std::string reason) {
  return {.end = ProcessResult::End::not_started, .error = std::move(reason)};
}

/// The system would cut such text short in silence.
bool holds_nul(const Command& command) {
  std::string all = join(command.arguments, "");
  for (const auto& [name, value] : *command.environment) all += name + value;
  return all.find('\0') != std::string::npos;
}

std::optional<Path> locate_program(const std::string& name, const Environment& environment) {
  if (Path(name).has_parent_path()) return std::filesystem::absolute(name);
  const auto folders = environment.find("PATH");
  return folders == environment.end() ? find_on_path(name) : find_on_path(name, folders->second);
}

}  // namespace

std::optional<ProcessResult::End> os::reason_to_stop(const Command& command,
                                                     std::chrono::steady_clock::time_point start) {
  if (interrupted()) return ProcessResult::End::interrupted;
  const auto spent = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  if (command.time_limit && spent >= *command.time_limit) return ProcessResult::End::timed_out;
  return std::nullopt;
}

std::string ProcessResult::describe() const {
  switch (end) {
    case End::exited:
      // Windows reports a crash as an exit code with the top bit set, which people know in hex.
      return code < 0 ? fmt::format("exited with {:#x}", unsigned(code))
                      : fmt::format("exited with {}", code);
    case End::signalled: return fmt::format("was ended by signal {}", code);
    case End::timed_out: return "ran out of time";
    case End::interrupted: return "was interrupted";
    case End::not_started: break;
  }
  return "could not start: " + error;
}

ProcessResult run_process(const Command& command) {
  if (interrupted()) return {.end = ProcessResult::End::interrupted};
  if (command.arguments.empty()) return not_started("no program is named");
  Command whole = command;
  if (!whole.environment) whole.environment = current_environment();
  if (holds_nul(whole)) return not_started("an argument or a variable holds a NUL character");
  if (std::error_code error;
      !whole.directory.empty() && !std::filesystem::is_directory(whole.directory, error)) {
    return not_started("there is no folder " + whole.directory.generic_string());
  }
  const auto program = locate_program(whole.arguments.front(), *whole.environment);
  if (!program) return not_started(whole.arguments.front() + " is not on PATH");

  std::string out, error;
  if (!whole.on_output) {
    whole.on_output = [&](Stream stream, std::string_view text) {
      (stream == Stream::out ? out : error) += text;
    };
  }
  auto result = os::run(*program, whole);
  if (result.end == ProcessResult::End::not_started)
    return not_started(whole.arguments.front() + ": " + result.error);
  result.out = std::move(out);
  result.error = std::move(error);
  return result;
}

std::string shell_line(const std::vector<std::string>& words) {
  constexpr std::string_view k_plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
  std::vector<std::string> quoted;
  for (const auto& word : words) {
    const bool assignment = quoted.empty() && word.find('=') != std::string::npos;
    const bool plain = !word.empty() && !assignment && word.find_first_not_of(k_plain) == std::string::npos;
    quoted.push_back(plain ? word : "'" + replace_all(word, "'", "'\\''") + "'");
  }
  return join(quoted, " ");
}

}  // namespace cumatrix
