#include "cumatrix/github/log.hpp"

#include <utility>

#include "cumatrix/base/system.hpp"
#include "github/escape.hpp"

namespace cumatrix::github {
namespace {

/// An endless line is broken here, so that it cannot fill our memory.
constexpr std::size_t k_longest_line = 1 << 20;

}  // namespace

bool in_actions() {
  return environment_variable("GITHUB_ACTIONS") == "true";
}

std::string runner_name() {
  return environment_variable("RUNNER_NAME").value_or("");
}

std::string run_attempt() {
  return environment_variable("GITHUB_RUN_ATTEMPT").value_or("");
}

std::string defuse(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  // The runner skips Unicode blanks too, so only a visible ASCII character ends a line's lead.
  bool leading = true;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '[' && safe.ends_with("##")) safe += ' ';
    safe += c;
    if (leading && text.substr(i).starts_with("::")) safe += ' ';
    leading = c == '\n' || c == '\r' || (leading && (c <= ' ' || c > '~'));
  }
  return safe;
}

std::string for_log(std::string_view text) {
  return in_actions() ? defuse(text) : std::string(text);
}

Log::Log() : Log([](std::string_view text) { write_to(Stream::error, text); }, in_actions()) {}

Log::Log(Sink sink, bool actions) : m_sink(std::move(sink)), m_actions(actions) {}

void Log::open_group(std::string_view title) {
  close_group();
  m_sink((m_actions ? "::group::" + escape_message(defuse(title)) : "== " + std::string(title)) + '\n');
  m_in_group = true;
}

void Log::write(std::string_view text) {
  if (text.empty()) return;
  m_mid_line = text.back() != '\n';
  if (!m_actions) {
    m_sink(text);
    return;
  }
  if (const auto end = text.find_last_of("\r\n"); end != std::string_view::npos) {
    m_sink(defuse(std::exchange(m_held, {}).append(text.substr(0, end + 1))));
    text.remove_prefix(end + 1);
  }
  m_held += text;
  if (m_held.size() > k_longest_line) m_sink(defuse(std::exchange(m_held, {})) + '\n');
}

void Log::close_group() {
  if (m_mid_line) write("\n");
  if (std::exchange(m_in_group, false) && m_actions) m_sink("::endgroup::\n");
}

}  // namespace cumatrix::github
