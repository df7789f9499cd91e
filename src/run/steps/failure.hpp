#pragma once

#include "cumatrix/base/process.hpp"
#include "cumatrix/model/result.hpp"

namespace cumatrix::run {

/// Of a command that failed within its time: `not_started` if it, or a program that it calls, was not found.
StepFault fault_of(const ProcessResult& process);

/// Adds a fault if the step's output or a failed test speaks of a full disk.
void note_full_disk(StepResult& result);

}  // namespace cumatrix::run
