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
  std::set<std::string> must_pass;  ///< Those of both that pass with the good versions.
  bool install = false;
  bool command = false;      ///< The step's command had a part in it.
  bool others_pass = false;  ///< The step has further tests.

  /// Of the step of that name, or with no name of the first that is not excused. Nothing if it did not fail.
  static std::optional<Symptom> of(const Result& result, const std::string& step);

  /// A run in which a test of `must_pass` did not run, or was expected to fail, shows nothing.
  Trial shown_by(const Result& result) const;
  /// Learns from a run of the good versions. If some of the tests pass there and others fail, those others
  /// have another cause: they leave the symptom, and are returned.
  std::vector<std::string> compare_with_good(const Result& result);
  /// Leaves out of the step what has no part in the failure: the suite, the command, or pytest's other tests.
  void narrow(Step& planned) const;
};

}  // namespace cumatrix::triage
