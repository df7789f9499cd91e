#pragma once

#include "cumatrix/judge/attempt.hpp"

// What fails a step or a cell. A new rule is one function, and its name in a list in rules.cpp.
namespace cumatrix::judge {

struct Objection {
  std::string line;                  ///< For the result's `reason`; empty if another line counts this one in.
  std::string subject;               ///< The check or test that failed, if it is one.
  std::string detail;                ///< With a subject: what a report says in place of the line.
  std::optional<std::string> error;  ///< Of a test: the first line of its message.
};
using Objections = std::vector<Objection>;

/// A step that ran. Its checks are held to the catalogue, and its expected failures are the plan's.
struct StepFacts {
  const Cell& cell;
  const Result& result;
  const Step& planned;
  const StepResult& step;
};

Objections objections_to_step(const StepFacts& facts);
void enough_tests_ran(const StepFacts& facts, Objections& found);
void tests_found_the_gpu(const StepFacts& facts, Objections& found);
/// Whether an `allow_failure` can cover the way in which the step failed.
bool may_be_allowed(const StepFacts& facts);
/// Asked only if every step passed.
std::vector<std::string> objections_to_cell(const Cell& cell, const Result& result);
std::vector<std::string> wheels_were_imported(const Cell& cell, const Result& result);
std::vector<std::string> imports_are_declared(const Cell& cell, const Result& result);
std::vector<RunWarning> warnings_of_imports(const Cell& cell, const Result& result);
/// The wheels under test that a command had to import, and none was seen to.
std::vector<std::string> wheels_not_seen(const Cell& cell, const Result& result);

/// Whether the rules `accept` that kind of finding in this cell.
bool is_accepted(const Cell& cell, std::string_view kind, std::string_view package = {});

}  // namespace cumatrix::judge
