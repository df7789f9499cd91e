#include "cumatrix/base/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "base/os.hpp"
#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {

const Host& host() {
  static const Host facts = [] {
    utsname names{};
    uname(&names);
    const std::string system = to_lower(names.sysname), machine = names.machine;
    Host found{.os = system == "darwin" ? Os::macos : parse_os(system).value_or(Os::other),
               .arch = machine == "x86_64"    ? Arch::amd64
                       : machine == "aarch64" ? Arch::arm64
                                              : parse_arch(machine).value_or(Arch::other),
               .wsl = glob_match("*microsoft*", to_lower(names.release))};
#ifdef __GLIBC__
    found.glibc = gnu_get_libc_version();
#endif
    return found;
  }();
  return facts;
}

std::vector<std::string> start_program(int argc, char** argv) {
  // Were a standard stream closed, the first file opened would take its number and get its text.
  for (int descriptor = 0; descriptor <= 2; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // A server that hangs up, or a file size limit, is then an error to report and not our end.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return {argv + (argc > 0 ? 1 : 0), argv + argc};
}

void catch_interrupts() {
  std::signal(SIGINT, [](int) { os::note_interrupt(); });
  std::signal(SIGTERM, [](int) { os::note_interrupt(); });
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, [](int) { os::note_interrupt(); }) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

void close_handle(std::intptr_t handle) {
  close(static_cast<int>(handle));
}

void* default_object_attributes() {
  return nullptr;
}

std::string os::long_form(const Path& path) {
  return path.string();
}

void os::replace_file(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) throw SystemError(fmt::format("cannot write {}: {}", to.string(), error.message()));
}

bool os::shows_colour(Stream /*stream*/) {
  return true;
}

void os::reader_left() {
  std::signal(SIGPIPE, SIG_DFL);
  std::raise(SIGPIPE);
}

}  // namespace cumatrix
