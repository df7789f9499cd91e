#pragma once

#include <stdexcept>
#include <string>

#include "cumatrix/base/system.hpp"
#include "cumatrix/model/result.hpp"

namespace cumatrix::run {

/// Ends a cell before its last step.
class Halt : public std::runtime_error {
public:
  Halt(RunOutcome outcome, const std::string& reason) : std::runtime_error(reason), m_outcome(outcome) {}

  RunOutcome outcome() const { return m_outcome; }

private:
  RunOutcome m_outcome;
};

}  // namespace cumatrix::run
