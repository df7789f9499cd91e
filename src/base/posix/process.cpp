#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/os.hpp"
#include "base/posix/supervisor.hpp"
#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::os {
namespace {

[[noreturn]] void fail_to_start() {
  throw SystemError("cannot start a process: " + std::generic_category().message(errno));
}

/// A pipe, or a pair of sockets, between us and the supervisor.
class Channel {
public:
  explicit Channel(bool both_ways) {
    if ((both_ways ? socketpair(AF_UNIX, SOCK_STREAM, 0, m_ends.data()) : pipe(m_ends.data())) != 0)
      fail_to_start();
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    close(ours());
    if (theirs() >= 0) close_theirs();
  }

  int ours() const { return m_ends[0]; }
  int theirs() const { return m_ends[1]; }
  void close_theirs() { close(std::exchange(m_ends[1], -1)); }

private:
  std::array<int, 2> m_ends{};
};

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// A running command. Its tree has ended by the time that this is destroyed.
class Child {
public:
  Child(const Path& program, const Command& command) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : *command.environment) variables.push_back(name + "=" + value);
    // Python finds its environment from argument 0, which must hold in the command's own folder too.
    auto words = command.arguments;
    words.front() = program.string();
    const auto arguments = null_terminated(words), environment = null_terminated(variables);
    std::vector<int> kept(command.handles.begin(), command.handles.end());
    kept.push_back(control.theirs());
    std::sort(kept.begin(), kept.end());
    m_supervisor = fork();
    if (m_supervisor < 0) fail_to_start();
    if (m_supervisor == 0) {
      supervise({program.c_str(), arguments.data(), environment.data(), command.directory.c_str(),
                 out.theirs(), error.theirs(), control.theirs(), kept});
    }
    for (auto* channel : {&out, &error, &control}) channel->close_theirs();
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    stop();
    while (waitpid(m_supervisor, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  void stop() const { shutdown(control.ours(), SHUT_WR); }

  Channel out{false}, error{false}, control{true};

private:
  pid_t m_supervisor = 0;
};

/// What can be read without waiting; empty at the end of the stream.
std::string take_available(int descriptor) {
  int size = 0;
  if (ioctl(descriptor, FIONREAD, &size) != 0 || size <= 0) return {};
  std::string bytes(size, '\0');
  const auto count = read(descriptor, bytes.data(), bytes.size());
  bytes.resize(count < 0 ? 0 : count);
  return bytes;
}

ProcessResult result_of(const std::string& outcomes) {
  Outcome outcome{};
  if (outcomes.copy(reinterpret_cast<char*>(&outcome), sizeof outcome) < sizeof outcome) {
    // The supervisor was itself killed, and the command with it.
    return {.end = ProcessResult::End::signalled, .code = SIGKILL};
  }
  if (outcome.end != ProcessResult::End::not_started) return {.end = outcome.end, .code = outcome.code};
  return {.end = outcome.end, .error = std::generic_category().message(outcome.code)};
}

}  // namespace

ProcessResult run(const Path& program, const Command& command) {
  const auto start = std::chrono::steady_clock::now();
  const Child child(program, command);
  std::array<pollfd, 3> watched{
      {{child.control.ours(), POLLIN, 0}, {child.out.ours(), POLLIN, 0}, {child.error.ours(), POLLIN, 0}}};
  std::optional<ProcessResult::End> stopped;
  std::string outcomes;
  // The supervisor's exit ends the loop, not the end of output, which a stray process could put off.
  while (watched[0].fd >= 0) {
    if (!stopped && outcomes.empty()) {
      stopped = reason_to_stop(command, start);
      if (stopped) child.stop();
    }
    if (poll(watched.data(), watched.size(), 20) <= 0) continue;
    for (std::size_t i = 0; i < watched.size(); ++i) {
      const std::string bytes = take_available(watched[i].fd);
      if (bytes.empty()) {
        if (watched[i].revents != 0) watched[i].fd = -1;
      } else if (i == 0) {
        outcomes += bytes;
      } else {
        command.on_output(i == 1 ? Stream::out : Stream::error, bytes);
      }
    }
  }
  return stopped ? ProcessResult{.end = *stopped} : result_of(outcomes);
}

}  // namespace cumatrix::os
