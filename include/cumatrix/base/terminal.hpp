#pragma once

#include "cumatrix/base/process.hpp"

// For a person at this machine.
namespace cumatrix {

/// Runs a program, given by its absolute path, on our own standard streams, and waits for it. Ctrl-C is the
/// program's affair. Of the command only the arguments, directory and environment count. Returns the exit
/// code as a shell gives it. Throws SystemError if it cannot start.
int run_attached(const Command& command);

/// Empty if the system does not say.
std::string host_name();

}  // namespace cumatrix
