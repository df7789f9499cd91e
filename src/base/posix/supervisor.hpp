#pragma once

#include <span>

#include "cumatrix/base/process.hpp"

// Nothing in a killed process can clean up after it, so each command gets a second process that
// starts it and ends its whole tree: when the command exits, or when our end of `control` closes,
// whether we asked for that or died.
namespace cumatrix::os {

struct Launch {
  const char* program;
  char* const* arguments;
  char* const* environment;
  const char* directory;  ///< Empty for ours.
  int out;
  int error;
  int control;
  std::span<const int> kept;  ///< `control` and what the command inherits, in order.
};

/// Sent over `control`; the first counts. With `not_started`, the code is errno.
struct Outcome {
  ProcessResult::End end;
  int code;
};

/// Call in a fresh fork(). Other threads may have held locks, so this makes only system calls.
[[noreturn]] void supervise(const Launch& launch);

}  // namespace cumatrix::os
