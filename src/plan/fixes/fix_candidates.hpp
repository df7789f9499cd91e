#pragma once

#include <set>
#include <string>
#include <vector>

#include "plan/resolution/resolution.hpp"

namespace cumatrix::plan {

/// A change worth trying on a blocked cell.
struct Candidate {
  std::string kind;  ///< Of those of one kind, only the first that works is offered.
  KeyValues row_changes;
  std::string package;    ///< If set, the cell's own requirements on it get `specifier`.
  std::string specifier;  ///< May be empty, for any version.
  /// No fix itself: it frees cuda-toolkit to learn which CUDA_VER the rest needs.
  bool probe = false;
  /// It is to mend a fault in linking, also of a package that the cell does not name. Trying it costs a
  /// download, so those of one kind are tried one by one.
  bool links = false;
};

/// The values that other rows, or known toolkits, suggest.
struct MatrixValues {
  int newest_python_minor = 15;
  std::set<std::string> cuda_versions;
  std::set<std::string> torch_variants;

  static MatrixValues of(const std::vector<MatrixEntry>& entries, const HardwareFacts& facts);
};

/// Nearest first within each kind.
std::vector<Candidate> fix_candidates(const Cell& cell, const Resolution& resolution,
                                      const MatrixValues& values);

bool is_link_fault(const Finding& problem);
/// Other releases of the two packages of the cell's first fault in linking, nearest first.
std::vector<Candidate> link_candidates(const Cell& cell, const Resolution& resolution);

}  // namespace cumatrix::plan
