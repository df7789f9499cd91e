#pragma once

#include <string_view>

#include "suite/check.hpp"
#include "suite/options.hpp"

// The processes that hold a GPU context. Both end without unwinding: tearing a context down takes long,
// and for ever if the GPU hangs.
namespace cumatrix::suite {

/// Runs the tasks that are not done yet, and reports as suite/supervisor.hpp describes.
[[noreturn]] void run_worker(const Options& options);

/// The other end of Context::in_child.
[[noreturn]] void run_child(const Options& options);

/// Throws std::logic_error if no code has that id.
Check find_check(std::string_view id);

}  // namespace cumatrix::suite
