#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cumatrix/base/process.hpp"
#include "cumatrix/model/suite_report.hpp"
#include "suite/options.hpp"

// The process that the user starts never touches the GPU. Workers do, and tell it what happens on their
// stdout, a line an event, so that a crash or a hang costs one check and no more.
namespace cumatrix::suite {

/// A task has begun, and is to blame if the worker dies before its result.
std::string started_line(const Task& task);
/// A part of the report: the machine, a bad runner, or a check's result.
std::string report_line(const SuiteReport& part);

/// Runs a worker, which leaves out the tasks whose keys are given.
using StartWorker = std::function<ProcessResult(const std::vector<std::string>& done)>;

/// Starts workers until each task has a result or the runner turns out to be bad.
SuiteReport supervise(const Options& options, const StartWorker& start_worker);

/// Starts this program as a worker.
ProcessResult start_own_worker(const Options& options, const std::vector<std::string>& done);

/// The command that repeats a task whose `options` are narrowed to it.
std::string replay_command(Options options);

}  // namespace cumatrix::suite
