#include "cumatrix/base/terminal.hpp"

#include <uv.h>

#include <array>
#include <csignal>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// A child on our own streams. If we are told to end, so is it.
struct AttachedChild {
  uv_loop_t loop{};
  uv_process_t process{};
  uv_timer_t watch{};
  int code = 0;

  static void on_exit(uv_process_t* process, std::int64_t status, int signal) {
    static_cast<AttachedChild*>(process->loop->data)->code =
        signal != 0 ? 128 + signal : static_cast<int>(status);
    uv_stop(process->loop);
  }

  static void on_tick(uv_timer_t* timer) {
    if (interrupted()) uv_process_kill(&static_cast<AttachedChild*>(timer->loop->data)->process, SIGHUP);
  }
};

}  // namespace

int run_attached(const Command& command) {
  auto words = command.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment.value_or(current_environment()))
    variables.push_back(name + "=" + value);
  auto arguments = pointers_to(words), environment = pointers_to(variables);
  const auto directory = command.directory.string();
  std::array<uv_stdio_container_t, 3> streams{};
  for (int i = 0; i < 3; ++i) streams.at(i) = {.flags = UV_INHERIT_FD, .data = {.fd = i}};
  const uv_process_options_t options{.exit_cb = AttachedChild::on_exit,
                                     .file = arguments.front(),
                                     .args = arguments.data(),
                                     .env = environment.data(),
                                     .cwd = directory.empty() ? nullptr : directory.c_str(),
                                     .stdio_count = 3,
                                     .stdio = streams.data()};
  AttachedChild child;
  uv_loop_init(&child.loop);
  child.loop.data = &child;
  uv_signal_t ctrl_c{};
  uv_signal_init(&child.loop, &ctrl_c);
  uv_signal_start(&ctrl_c, [](uv_signal_t*, int) {}, SIGINT);
  uv_timer_init(&child.loop, &child.watch);
  uv_timer_start(&child.watch, AttachedChild::on_tick, 100, 100);
  const int error = uv_spawn(&child.loop, &child.process, &options);
  if (error == 0) uv_run(&child.loop, UV_RUN_DEFAULT);
  uv_walk(&child.loop, [](uv_handle_t* handle, void*) { uv_close(handle, nullptr); }, nullptr);
  uv_run(&child.loop, UV_RUN_DEFAULT);
  uv_loop_close(&child.loop);
  if (error != 0) throw SystemError("cannot start " + words.front() + ": " + uv_strerror(error));
  return child.code;
}

std::string host_name() {
  std::array<char, UV_MAXHOSTNAMESIZE> name{};
  std::size_t size = name.size();
  return uv_os_gethostname(name.data(), &size) == 0 ? name.data() : "";
}

}  // namespace cumatrix
