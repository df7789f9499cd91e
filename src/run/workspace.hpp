#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/process.hpp"
#include "cumatrix/github/log.hpp"

namespace cumatrix::run {

/// The scratch folder and the log of one cell.
class Workspace {
public:
  /// An empty `kept` gives a temporary folder.
  explicit Workspace(const Path& kept = {});

  const Path& folder() const { return m_folder; }
  /// The archive of python/, which an interpreter runs like a script.
  Path probe() const { return m_folder / "probe.zip"; }

  /// Drops all that is logged from now on.
  void mute() {
    m_log = github::Log([](std::string_view) {}, false);
  }
  void heading(std::string_view title) { m_log.open_group(title); }
  void say(const std::string& line) { m_log.write(line + "\n"); }
  void close_heading() { m_log.close_group(); }
  /// Runs the command with its output going to the log. The result's `out` holds the end of that.
  ProcessResult stream(Command command);
  /// The command with its time limit cut to what is left.
  Command in_time(Command command) const;
  /// What is streamed from now on must end within this many seconds in all; 0 lifts the limit.
  void limit_time(int seconds);
  /// For time that went on waiting.
  void extend_time(double seconds);
  bool is_out_of_time() const { return m_deadline && std::chrono::steady_clock::now() >= *m_deadline; }

private:
  std::optional<TemporaryFolder> m_temporary;
  Path m_folder;
  github::Log m_log;
  std::optional<std::chrono::steady_clock::time_point> m_deadline;
};

class Stopwatch {
public:
  /// To the millisecond.
  double seconds() const;

private:
  std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

/// "exited with 1: " and the last line that it printed.
std::string how_it_ended(const ProcessResult& process);

/// A hard link where the file system allows one. Makes the parent folders.
void link_or_copy(const Path& from, const Path& to);

}  // namespace cumatrix::run
