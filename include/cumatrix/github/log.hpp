#pragma once

#include <functional>
#include <string>
#include <string_view>

// Text for a job's log, where GitHub's runner reads commands from stdout and stderr alike.
namespace cumatrix::github {

/// Whether this process is part of a GitHub Actions job.
bool in_actions();
/// GITHUB_RUN_ATTEMPT, which rises with each re-run of a workflow; empty elsewhere.
std::string run_attempt();
/// The name of the runner that has this job; empty elsewhere.
std::string runner_name();

/// Puts a blank into whatever the runner could take for a command: a line's leading `::`, and `##[`.
std::string defuse(std::string_view text);

/// defuse() in a GitHub Actions job; elsewhere the text as it is.
std::string for_log(std::string_view text);

/// Streams other programs' output under headings. In a job a heading starts a folded group, and text goes
/// out defused, a line at a time; elsewhere it goes out as it comes. For one thread at a time.
class Log {
public:
  using Sink = std::function<void(std::string_view)>;

  /// Writes to stderr.
  Log();
  Log(Sink sink, bool actions);

  /// Closes the open group first, since groups do not nest.
  void open_group(std::string_view title);
  /// Any bytes, cut anywhere.
  void write(std::string_view text);
  /// Ends an unfinished line, then the group if one is open. Call it last.
  void close_group();

private:
  Sink m_sink;
  bool m_actions;
  bool m_in_group = false;
  bool m_mid_line = false;
  std::string m_held;
};

}  // namespace cumatrix::github
