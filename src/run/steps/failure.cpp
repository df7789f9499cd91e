#include "run/steps/failure.hpp"

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "run/environment/room.hpp"

namespace cumatrix::run {
namespace {

/// bash's own exit code is lost in `pytset || exit 1`, in a pipe, and under make.
bool names_a_missing_program(const std::string& line) {
  const bool is_pythons_own = glob_match("*python*", line.substr(0, line.find(": ")));
  return line.ends_with(": command not found") || glob_match("*make*: *** * Error 127", line) ||
         (is_pythons_own &&
          (glob_match("*: No module named *", line) || glob_match("*: can't open file *", line)));
}

/// pytest's exit codes for bad usage and for no tests. The first is also that of a conftest.py that raises.
bool pytest_found_no_tests(const ProcessResult& process) {
  constexpr int k_usage = 4, k_none_collected = 5;
  const auto says = [&](const char* words) { return process.out.find(words) != std::string::npos; };
  return process.code == k_usage
             ? says("ERROR: file or directory not found") || says("error: unrecognized arguments")
             : process.code == k_none_collected && (says("no tests ran") || says(" deselected"));
}

}  // namespace

StepFault fault_of(const ProcessResult& process) {
  constexpr int k_cannot_execute = 126, k_not_found = 127;
  const bool exited = process.end == ProcessResult::End::exited;
  const auto lines = split(replace_all(trim(process.out), "\r", ""), '\n');
  const bool never_ran = process.end == ProcessResult::End::not_started ||
                         (exited && (process.code == k_cannot_execute || process.code == k_not_found ||
                                     pytest_found_no_tests(process))) ||
                         (!lines.empty() && names_a_missing_program(lines.back()));
  return {never_ran ? StepFault::Kind::not_started : StepFault::Kind::command,
          "the command " + process.describe()};
}

void note_full_disk(StepResult& result) {
  const auto ran_out = [](const TestCase& test) {
    return test.outcome == TestOutcome::failed && speaks_of_a_full_disk(test.message);
  };
  if (speaks_of_a_full_disk(result.output) || std::ranges::any_of(result.tests, ran_out))
    result.faults.push_back({StepFault::Kind::full_disk, "the disk is full"});
}

}  // namespace cumatrix::run
