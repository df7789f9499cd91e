#include "base/posix/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace cumatrix::os {
namespace {

constexpr int k_grace_ms = 2000;
/// A process stuck in a driver cannot be killed, and must not hold us for ever.
constexpr int k_patience_ms = 5000;

int g_control = -1;

void send_outcome(ProcessResult::End end, int code) {
  const Outcome outcome{.end = end, .code = code};
  [[maybe_unused]] const auto written = write(g_control, &outcome, sizeof outcome);
}

[[noreturn]] void give_up_starting() {
  send_outcome(ProcessResult::End::not_started, errno);
  _exit(127);
}

void close_from_to(int first, int last) {
#ifdef __linux__
  constexpr long k_close_range = 436;  // Since Linux 5.9; glibc 2.28 has no name for it.
  if (syscall(k_close_range, first, last, 0) == 0) return;
#endif
  for (last = std::min({last, getdtablesize(), 1 << 16}); first <= last; ++first) close(first);
}

/// Other commands' control sockets are among those closed: held here, they would hide our parent's death.
void keep_only_own_descriptors(const Launch& launch) {
  close(0);
  open("/dev/null", O_RDONLY);
  dup2(launch.out, 1);
  dup2(launch.error, 2);
  int first = 3;
  for (const int kept : launch.kept) {
    close_from_to(first, kept - 1);
    fcntl(kept, F_SETFD, 0);
    first = std::max(first, kept + 1);
  }
  close_from_to(first, INT_MAX);
  // pselect() takes only low numbers.
  g_control = fcntl(launch.control, F_DUPFD_CLOEXEC, 3);
  close(launch.control);
}

[[noreturn]] void become_command(const Launch& launch) {
  setpgid(0, 0);
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  for (int number = 1; number < 32; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (*launch.directory == '\0' || chdir(launch.directory) == 0) {
    execve(launch.program, launch.arguments, launch.environment);
  }
  give_up_starting();
}

/// Reaps what has ended, and reports if `child` has.
bool has_ended(pid_t child) {
  int status = 0;
  for (pid_t ended = 0; ended != child;) {
    ended = waitpid(-1, &status, WNOHANG);
    if (ended <= 0) return false;
  }
  if (WIFSIGNALED(status)) send_outcome(ProcessResult::End::signalled, WTERMSIG(status));
  if (WIFEXITED(status)) send_outcome(ProcessResult::End::exited, WEXITSTATUS(status));
  return true;
}

/// Sleeps until SIGCHLD, or returns true when told to stop.
bool told_to_stop() {
  sigset_t all_but_child;
  sigfillset(&all_but_child);
  sigdelset(&all_but_child, SIGCHLD);
  fd_set control;
  FD_ZERO(&control);
  FD_SET(g_control, &control);
  return pselect(g_control + 1, &control, nullptr, nullptr, nullptr, &all_but_child) > 0;
}

/// Descendants that left the process group, as daemons do, become our children when their parents
/// end. Only Linux offers that.
void kill_adopted_children() {
  const int list = open("/proc/thread-self/children", O_RDONLY);
  std::array<char, 4096> text{};
  [[maybe_unused]] const auto size = read(list, text.data(), text.size());
  close(list);
  pid_t id = 0;
  for (const char c : text) {
    if (c == ' ' && id > 0) kill(id, SIGKILL);
    id = c >= '0' && c <= '9' ? id * 10 + (c - '0') : 0;
  }
}

void end_tree(pid_t group) {
  kill(-group, SIGKILL);
  for (int waited = 0; waited < k_patience_ms;) {
    const pid_t ended = waitpid(-1, nullptr, WNOHANG);
    if (ended < 0) return;
    if (ended > 0) continue;
    kill_adopted_children();
    poll(nullptr, 0, 2);
    waited += 2;
  }
}

}  // namespace

void supervise(const Launch& launch) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  std::signal(SIGCHLD, [](int) {});
  // Out of reach of signals to our parent's group, and with no terminal for the command to wait on.
  setsid();
  keep_only_own_descriptors(launch);
#ifdef __linux__
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "supervisor");
#endif
  const pid_t child = fork();
  if (child < 0) give_up_starting();
  if (child == 0) become_command(launch);
  setpgid(child, child);

  while (!has_ended(child)) {
    if (!told_to_stop()) continue;
    kill(-child, SIGTERM);
    for (int waited = 0; waited < k_grace_ms && !has_ended(child); waited += 10) poll(nullptr, 0, 10);
    break;
  }
  end_tree(child);
  _exit(0);
}

}  // namespace cumatrix::os
