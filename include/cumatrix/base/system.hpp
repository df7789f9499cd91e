#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/os_arch.hpp"

// Facts about this host and this process.
namespace cumatrix {

struct Host {
  Os os = Os::linux;
  Arch arch = Arch::amd64;
  std::string glibc;  ///< "2.36"; empty where there is none.
  bool wsl = false;
};
const Host& host();

/// Call first in main(). Makes the standard streams binary and the console UTF-8, and returns the
/// arguments as UTF-8, without the program's name.
std::vector<std::string> start_program(int argc, char** argv);

using Environment = std::map<std::string, std::string>;
/// Names are in upper case on Windows.
Environment current_environment();
/// Nothing if it is unset or empty.
std::optional<std::string> environment_variable(std::string_view name);
/// What separates the folders of PATH.
char path_separator();

Path executable_path();
/// `name`, with ".exe" on Windows.
std::string executable_name(std::string_view name);
std::optional<Path> find_on_path(std::string_view name);
/// The same, in `folders` spelt as PATH is.
std::optional<Path> find_on_path(std::string_view name, std::string_view folders);
/// On Windows Git's or MSYS2's, never the one that starts WSL.
std::optional<Path> find_bash();
std::optional<Path> home_folder();
/// The user's cache folder for cumatrix, by the host's convention. It may not exist yet.
Path default_cache_folder();
/// The system's file of CA certificates. Nothing on Windows, where TLS uses the system's store.
std::optional<Path> ca_bundle();
/// Where pip looks for settings, weakest first, by PIP_CONFIG_FILE and VIRTUAL_ENV too. Most will not exist.
std::vector<Path> pip_config_files();

enum class Stream { out, error };
bool is_terminal(Stream stream);
/// A terminal, unless NO_COLOR is set or TERM is "dumb".
bool wants_colour(Stream stream);
/// Writes and flushes. Throws SystemError if stdout cannot take it.
void write_to(Stream stream, std::string_view text);

/// From here on Ctrl-C, SIGTERM and SIGHUP set a flag instead of ending the process.
void catch_interrupts();
bool interrupted();
/// Returns false as soon as interrupted().
bool sleep_for(std::chrono::milliseconds duration);

}  // namespace cumatrix
