#pragma once

#include <chrono>
#include <optional>

#include "cumatrix/base/process.hpp"

// What posix/ and windows/ each supply to the portable rest of this layer.
namespace cumatrix::os {

/// The spelling of `path` that the system's file calls take at any length.
std::string long_form(const Path& path);

/// Puts `from` in the place of `to`, even while others are reading `to`. Throws SystemError.
void replace_file(const Path& from, const Path& to);

/// Runs `program`, an absolute path, as run_process() promises. The command has an environment and
/// takes its own output.
ProcessResult run(const Path& program, const Command& command);

/// `interrupted` or `timed_out`, once either applies to a command begun at `start`.
std::optional<ProcessResult::End> reason_to_stop(const Command& command,
                                                 std::chrono::steady_clock::time_point start);

/// Whether the terminal behind the stream understands ANSI colours.
bool shows_colour(Stream stream);

/// The reader of our stdout has gone, as `head` does. Ends us quietly where that is the custom.
void reader_left();

/// Safe in a signal handler.
void note_interrupt();

}  // namespace cumatrix::os
