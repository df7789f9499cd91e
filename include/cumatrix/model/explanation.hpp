#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/row.hpp"

namespace cumatrix {

/// What became of each release and file that a cell's resolution looked at. What was taken has no refusal.
struct Explanation {
  struct Release {
    std::string version;
    std::string refusal;
    KeyValues files;  ///< Name and refusal.
  };
  enum class State { added, stays, not_built, in_conflict };
  struct Choice {
    std::string package;
    State state = State::added;
    std::string version;
    std::string source;
    KeyValues asked_for;  ///< By whom, and the requirement.
    std::vector<Release> releases;
  };

  std::string abi;  ///< Of the wheels that the cell takes, like `platform`.
  std::string platform;
  bool one_package = false;                ///< The user named the only package to show.
  std::vector<std::vector<Choice>> steps;  ///< One for each of the cell's.
};

}  // namespace cumatrix
