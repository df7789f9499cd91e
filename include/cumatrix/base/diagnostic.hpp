#pragma once

#include <compare>
#include <stdexcept>
#include <string>
#include <vector>

namespace cumatrix {

enum class ExitCode {
  ok = 0,
  no = 1,         ///< A definite no. It outranks `unknown`.
  bad_input = 2,  ///< Bad files or usage.
  unknown = 3,    ///< Could not find out.
};

/// A place in a user's file. `file` is as the user named it, or an option such as "--require".
struct Location {
  std::string file;
  int line = 0;  ///< From 1; 0 for the file as a whole.

  /// "file:line", "file", or nothing.
  std::string to_string() const;
  auto operator<=>(const Location&) const = default;
};

enum class Severity { warning, error };

struct Diagnostic {
  Location location;
  std::string message;  ///< The bad value and what was wanted.
  std::string remedy;   ///< One thing to do about it; may be empty.
  Severity severity = Severity::error;

  /// "file:line: error: message", then "  fix: remedy" on a line of its own. No final newline.
  std::string to_string() const;
  bool operator==(const Diagnostic&) const = default;
};

/// Faults in what the user gave us: exit code 2. what() holds all of them, one after another.
class InputError : public std::runtime_error {
public:
  explicit InputError(std::vector<Diagnostic> diagnostics);
  InputError(Location location, std::string message, std::string remedy = {});

  const std::vector<Diagnostic>& diagnostics() const { return m_diagnostics; }

private:
  std::vector<Diagnostic> m_diagnostics;
};

/// This machine kept us from finding out, as with a full disk: exit code 3.
class SystemError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

}  // namespace cumatrix
