#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cumatrix::run {

/// What one run of compute-sanitizer wrote.
struct SanitizerLog {
  struct Report {
    std::string title;  ///< What happened and in which kernel, but not in which thread or at which address.
    std::string text;   ///< All of it, with its backtraces.
  };
  std::vector<Report> reports;      ///< The first of each title.
  std::optional<long long> errors;  ///< By its summary, if it came to one.
  bool saw_no_cuda = false;

  static SanitizerLog parse(const std::string& text);
};

}  // namespace cumatrix::run
