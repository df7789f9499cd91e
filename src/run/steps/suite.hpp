#pragma once

#include <string>
#include <variant>
#include <vector>

#include "run/cell_run.hpp"

namespace cumatrix::run {

/// The cumatrix-suite beside our own executable.
Path suite_path();

/// This machine as the suite sees it with these variables added, or why it has no usable GPU.
std::variant<Machine, std::string> probe_machine(const KeyValues& added = {});

/// Runs the checks of every route, and records them. Throws Halt for a bad runner.
void run_suite(CellRun& run, const Step& step, StepResult& result);

/// Adds the checks of the Python route, and the libraries that they loaded.
void run_python_route(CellRun& run, const Step& step, const Stack& stack, std::uint64_t seed,
                      StepResult& result);

}  // namespace cumatrix::run
