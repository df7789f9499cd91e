#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {

/// `report` looks for files of this name among the results.
constexpr std::string_view k_bisection_file = "bisect.json";

/// What `bisect` found for one cell.
struct Bisection {
  enum class Verdict {
    release,
    passes_here,  ///< The bad plan does not fail.
    random,       ///< One set of versions gave both results.
    own_wheel,
    plan,     ///< The good plan passes only as it was saved, with its own steps and files.
    machine,  ///< Or the checkout: the good plan fails even as it was saved.
    own_wheel_or_machine,
    stopped,  ///< By the time limit or Ctrl-C.
    unknown,
  };

  struct Culprit {
    std::string name;
    std::string good;
    std::string bad;
    int cause = 1;                     ///< Those of one number fail only together.
    std::vector<std::string> in_step;  ///< Culprits that no resolution parts it from.
    std::vector<std::string> untried;  ///< Releases between the two that could not be tested.

    bool operator==(const Culprit&) const = default;
  };

  std::string cell;
  std::string digest;  ///< Of the cell in the bad plan.
  Verdict verdict = Verdict::unknown;
  std::string step;
  std::vector<std::string> tests;  ///< And checks, that fail in the bad plan.
  std::vector<Culprit> culprits;
  std::vector<Culprit> suspects;         ///< What was still open when it stopped.
  std::vector<std::string> constraints;  ///< They hold the culprits back.
  bool constraints_checked = false;      ///< The bad plan passed under them.
  std::vector<std::string> remarks;
  int runs = 0;

  ExitCode exit_code() const { return culprits.empty() ? ExitCode::unknown : ExitCode::ok; }
  bool operator==(const Bisection&) const = default;
};

std::string bisection_to_json(const Bisection& bisection);
/// Throws InputError, naming `file`.
Bisection bisection_from_json(std::string_view text, const std::string& file);

}  // namespace cumatrix
