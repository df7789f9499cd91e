#pragma once

#include "cumatrix/base/diagnostic.hpp"
#include "suite/options.hpp"

namespace cumatrix::suite {

/// Compiles each kernel file for each known GPU that it is meant for and that the NVRTC of `options`
/// supports. Prints a line a file, and the compiler's log where it fails.
ExitCode compile_for_all_gpus(const Options& options);

}  // namespace cumatrix::suite
