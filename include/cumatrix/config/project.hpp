#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/config/matrix_file.hpp"
#include "cumatrix/rules/rules.hpp"
#include "cumatrix/rules/versions.hpp"

namespace cumatrix::config {

/// An empty path means the default under ci/, where an absent versions or rules file counts as empty.
struct Paths {
  Path matrix;
  Path versions;
  Path rules;
  bool needs_matrix = true;  ///< Otherwise the default matrix may be absent too.
};

struct SourceFile {
  std::string name;
  std::string bytes;
};

/// The three files, typed and checked against each other.
struct Project {
  MatrixFile matrix;
  rules::Versions versions;
  rules::Rules rules;
  std::vector<Diagnostic> warnings;
  /// One warning for each file that the rules name but that is not there. Not among `warnings`.
  std::vector<Diagnostic> absent_files;

  /// The names that selectors and placeholders may use, but for those under `versions.`.
  std::set<std::string> fact_names;
  Document matrix_document;
  Document versions_document;
  Document rules_document;
};

/// Throws one InputError with the faults of all three files.
Project load_project(const Paths& paths);
/// The same from bytes, reading no file. A matrix with no name counts as absent.
Project parse_project(SourceFile matrix, SourceFile versions = {}, SourceFile rules = {});

/// The fact that `typed` names, in any letter case. Throws InputError with the likely name.
std::string fact_named(const Project& project, std::string_view typed, const Location& location);

}  // namespace cumatrix::config
