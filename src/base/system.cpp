#include "cumatrix/base/system.hpp"

#include <fmt/format.h>
#include <uv.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

#include "base/os.hpp"
#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

std::atomic<bool> g_interrupted = false;

bool on_windows() {
  return host().os == Os::windows;
}

/// From a libuv call that fills a buffer.
std::optional<Path> path_from(int (*fill)(char*, std::size_t*)) {
  std::string buffer(1 << 15, '\0');
  std::size_t size = buffer.size();
  if (fill(buffer.data(), &size) != 0 || size == 0) return std::nullopt;
  return buffer.substr(0, size);
}

bool is_program(const Path& path) {
  using std::filesystem::perms;
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  const auto runnable = status.permissions() & (perms::owner_exec | perms::group_exec | perms::others_exec);
  return std::filesystem::is_regular_file(status) && (on_windows() || runnable != perms::none);
}

}  // namespace

Environment current_environment() {
  uv_env_item_t* items = nullptr;
  int count = 0;
  if (uv_os_environ(&items, &count) != 0) throw SystemError("cannot read the environment");
  Environment environment;
  for (int i = 0; i < count; ++i) {
    environment.emplace(on_windows() ? to_upper(items[i].name) : items[i].name, items[i].value);
  }
  uv_os_free_environ(items, count);
  return environment;
}

std::optional<std::string> environment_variable(std::string_view name) {
  std::string value(256, '\0');
  std::size_t size = value.size();
  int result = 0;
  while ((result = uv_os_getenv(std::string(name).c_str(), value.data(), &size)) == UV_ENOBUFS)
    value.resize(size);
  if (result != 0 || size == 0) return std::nullopt;
  return value.substr(0, size);
}

char path_separator() {
  return on_windows() ? ';' : ':';
}

Path executable_path() {
  if (auto path = path_from(uv_exepath)) return *path;
  throw SystemError("cannot find out where this program is installed");
}

std::string executable_name(std::string_view name) {
  return std::string(name) + (on_windows() && !to_lower(name).ends_with(".exe") ? ".exe" : "");
}

std::optional<Path> find_on_path(std::string_view name) {
  return find_on_path(name, environment_variable("PATH").value_or(""));
}

std::optional<Path> find_on_path(std::string_view name, std::string_view folders) {
  for (const auto& folder : split(folders, path_separator())) {
    const Path path = Path(on_windows() ? replace_all(folder, "\"", "") : folder) / executable_name(name);
    if (!folder.empty() && is_program(path)) return std::filesystem::absolute(path);
  }
  return std::nullopt;
}

std::optional<Path> find_bash() {
  if (!on_windows()) return find_on_path("bash");
  // The bash.exe in System32 and WindowsApps starts WSL, which is another machine to us.
  for (const auto& folder : split(environment_variable("PATH").value_or(""), ';')) {
    const std::string lower = to_lower(folder);
    if (glob_match("*system32*", lower) || glob_match("*windowsapps*", lower)) continue;
    if (auto bash = find_on_path("bash", folder)) return bash;
  }
  // By default Git's installer puts only its cmd folder on PATH.
  const auto git = find_on_path("git");
  return git ? find_on_path("bash", (git->parent_path().parent_path() / "bin").string()) : std::nullopt;
}

std::optional<Path> home_folder() {
  return path_from(uv_os_homedir);
}

Path default_cache_folder() {
  const Path named = environment_variable(on_windows() ? "LOCALAPPDATA" : "XDG_CACHE_HOME").value_or("");
  if (named.is_absolute()) return named / "cumatrix";
  const auto home = home_folder();
  if (!home) throw SystemError("this user has no home folder to keep a cache in; name one with --cache-dir");
  return *home /
         (on_windows()             ? "AppData/Local"
          : host().os == Os::macos ? "Library/Caches"
                                   : ".cache") /
         "cumatrix";
}

std::optional<Path> ca_bundle() {
  if (on_windows()) return std::nullopt;
  // Debian and Ubuntu; Red Hat's family, new and old; SUSE; Alpine and macOS.
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) return path;
  }
  return std::nullopt;
}

bool is_terminal(Stream stream) {
  return uv_guess_handle(stream == Stream::out ? 1 : 2) == UV_TTY;
}

bool wants_colour(Stream stream) {
  return is_terminal(stream) && !environment_variable("NO_COLOR") && environment_variable("TERM") != "dumb" &&
         os::shows_colour(stream);
}

void write_to(Stream stream, std::string_view text) {
  std::FILE* file = stream == Stream::out ? stdout : stderr;
  if (text.empty()) return;
  const bool written =
      std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
  if (written || stream == Stream::error) return;
  const int error = errno;
  if (error == EPIPE) os::reader_left();
  throw SystemError("cannot write to stdout: " + std::generic_category().message(error));
}

void os::note_interrupt() {
  g_interrupted = true;
}

bool interrupted() {
  return g_interrupted;
}

bool sleep_for(std::chrono::milliseconds duration) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + duration;
  while (!interrupted() && Clock::now() < end) {
    std::this_thread::sleep_for(std::min<Clock::duration>(end - Clock::now(), std::chrono::milliseconds(50)));
  }
  return !interrupted();
}

}  // namespace cumatrix
