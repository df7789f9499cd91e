#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/system.hpp"

namespace cumatrix {

struct Command {
  std::vector<std::string> arguments;      ///< The program first; each reaches it as it is.
  Path directory;                          ///< Empty for ours.
  std::optional<Environment> environment;  ///< The whole of it; ours if absent.
  std::optional<std::chrono::milliseconds> time_limit;
  /// Gets output as it comes, which is then not kept in the result.
  std::function<void(Stream, std::string_view)> on_output;
  /// Descriptors, or HANDLEs on Windows, that the child gets under the same numbers. It gets no others.
  std::vector<std::intptr_t> handles;
};

struct ProcessResult {
  enum class End { exited, signalled, timed_out, interrupted, not_started };

  End end = End::exited;
  int code = 0;  ///< The exit code or the signal.
  std::string out;
  std::string error;  ///< Its stderr, or why it did not start.

  bool succeeded() const { return end == End::exited && code == 0; }
  /// "exited with 1", "was ended by signal 11", "ran out of time" and so on.
  std::string describe() const;
};

/// A bare program name is looked for on the command's own PATH; a relative path starts from our folder.
/// Runs the command with no input and waits for it; several threads may do so at once. The child and
/// all its descendants end when it exits, at the time limit, on interrupted(), and if we are killed.
ProcessResult run_process(const Command& command);

void close_handle(std::intptr_t handle);
/// On Windows an OBJECT_ATTRIBUTES with default security, which shareable GPU memory needs. Null elsewhere.
void* default_object_attributes();

/// The words as one line that bash reads back as the same words.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace cumatrix
