#pragma once

#include <set>
#include <string>

#include "cumatrix/model/cell.hpp"
#include "cumatrix/model/result.hpp"
#include "triage/search.hpp"

namespace cumatrix::triage {

/// How the bad plan fails. A release that fails in another way says nothing of this failure.
struct Symptom {
  std::string step;
  std::set<std::string> tests;
  std::set<std::string> checks;
  bool install = false;
  bool command = false;      ///< The step's command had a part in it.
  bool others_pass = false;  ///< The step has further tests.

  /// Of the step of that name, or with no name of the first that is not excused. Nothing if it did not fail.
  static std::optional<Symptom> of(const Result& result, const std::string& step);

  Trial shown_by(const Result& result) const;
  /// Leaves out of the step what has no part in the failure: the suite, the command, or pytest's other tests.
  void narrow(Step& planned) const;
};

}  // namespace cumatrix::triage
