#pragma once

#include "cumatrix/judge/attempt.hpp"

// What fails a step or a cell. A new rule is one function in rules.cpp, and its name in a list there.
namespace cumatrix::judge {

struct Objection {
  std::string line;     ///< For the result's `reason`; empty if another line counts this one in.
  std::string subject;  ///< The check or test that failed, if it is one.
  std::string detail;   ///< With a subject: what a report says in place of the line.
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
/// Whether an `allow_failure` can cover the way in which the step failed.
bool may_be_allowed(const StepFacts& facts);
/// Asked only if every step passed.
std::vector<std::string> objections_to_cell(const Cell& cell, const Result& result);

}  // namespace cumatrix::judge
