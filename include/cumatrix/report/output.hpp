#pragma once

#include <string>
#include <vector>

namespace cumatrix::report {

/// Where a command's answer goes, and in what form.
struct Output {
  std::string format = "table";
  std::string file;  ///< --out; empty for stdout.
  /// --save: further files, each in the format that its extension names (.json, .html, .md, .txt, .xml).
  std::vector<std::string> saves;
};

}  // namespace cumatrix::report
