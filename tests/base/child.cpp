// The process that process_test.cpp starts. Its first argument is the part that it plays.
#include "child.hpp"

#include <uv.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "base/os.hpp"
#include "cumatrix/base/process.hpp"

namespace {

using namespace cumatrix;
using namespace std::chrono_literals;

/// Prints its process id and stays, though not for ever should the test fail.
void linger() {
  write_to(Stream::out, std::to_string(uv_os_getpid()) + "\n");
  sleep_for(120s);
}

/// Starts a lingering process in a session of its own, as a daemon would be, and waits until it runs.
void start_daemon(const std::string& ready_file) {
  auto words = child({"daemon", ready_file});
  std::vector<char*> arguments;
  for (auto& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::vector<uv_stdio_container_t> streams{{UV_IGNORE, {}}, {UV_INHERIT_FD, {.fd = 1}}};
  const uv_process_options_t options{.file = arguments[0],
                                     .args = arguments.data(),
                                     .flags = UV_PROCESS_DETACHED,
                                     .stdio_count = 2,
                                     .stdio = streams.data()};
  static uv_process_t process;
  if (uv_spawn(uv_default_loop(), &process, &options) != 0) std::exit(99);
  while (!read_file(ready_file)) sleep_for(5ms);
}

void press_control_c() {
#ifdef _WIN32
  // A real one would reach the test program too, and whatever started that.
  os::note_interrupt();
#else
  std::raise(SIGINT);
#endif
}

int play(const std::string& part, const std::vector<std::string>& words) {
  if (part == "exit") return std::stoi(words[0]);
  if (part == "echo") write_to(Stream::out, join(words, "|"));
  if (part == "variable") write_to(Stream::out, environment_variable(words[0]).value_or("unset"));
  if (part == "touch") write_file(words[0], "");
  if (part == "input") return std::cin.get() == EOF ? 0 : 1;
  if (part == "signal") std::raise(SIGTERM);
  if (part == "flood") {
    for (int i = 0; i < 32; ++i)
      write_to(i % 2 == 0 ? Stream::out : Stream::error, std::string(1 << 17, '\n'));
  }
  if (part == "write-to-handle") {
    uv_fs_t request;
    const uv_buf_t buffer = uv_buf_init(const_cast<char*>("shared"), 6);
    const int descriptor = uv_open_osfhandle(uv_os_fd_t(std::stoll(words[0])));
    return uv_fs_write(nullptr, &request, descriptor, &buffer, 1, -1, nullptr) == 6 ? 0 : 1;
  }
  if (part == "deaf") catch_interrupts();
  if (part == "daemon") write_file(words[0], std::to_string(uv_os_getpid()));
  if (part == "leave-daemon" || part == "stay-with-daemon") start_daemon(words[0]);
  if (part == "linger" || part == "daemon" || part == "stay-with-daemon" || part == "deaf") linger();
  if (part == "deaf") uv_sleep(120'000);
  if (part == "killed-parent") {
    run_process({.arguments = child({"stay-with-daemon", words[0]}),
                 .on_output = [](Stream, std::string_view) { uv_kill(uv_os_getpid(), SIGKILL); }});
  }
  if (part == "interrupted-parent") {
    catch_interrupts();
    const auto result =
        run_process({.arguments = child({"linger"}), .on_output = [](Stream stream, auto text) {
                       write_to(stream, text);
                       press_control_c();
                     }});
    write_to(Stream::error, result.describe());
    return sleep_for(120s) ? 0 : 130;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto words = start_program(argc, argv);
  return play(words.at(0), {words.begin() + 1, words.end()});
} catch (const std::exception&) {
  return 98;
}
