#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cumatrix/base/text.hpp"
#include "report/plan/formats.hpp"

namespace cumatrix::report {
namespace {

bool is_address(const Package& package) {
  return package.url.find("://") != std::string::npos;
}

std::string path_of(const Package& package) {
  return std::filesystem::absolute(package.url).lexically_normal().generic_string();
}

std::string address_of(const Package& package) {
  if (is_address(package)) return package.url;
  const auto path = path_of(package);
  std::string address = path.starts_with('/') ? "file://" : "file:///";
  for (const unsigned char c : path) {
    const bool plain = (c >= '-' && c <= ':') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
    address += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return address;
}

void require_pin(const Package& package, bool needs_address) {
  if (package.sha256.empty()) {
    throw InputError({},
                     fmt::format("the index gives no SHA-256 for {}, so it cannot be locked", package.file),
                     "use an index that publishes hashes");
  }
  if (needs_address && package.url.empty()) {
    throw InputError(
        {},
        fmt::format("the address of {} is not known: a recording holds none, nor does a saved plan",
                    package.file),
        "use --format requirements, which needs none; or plan without --replay; or, with --plan, give "
        "--wheels, or --refresh to ask the index");
  }
}

/// A JSON string is a TOML string too, once DEL is escaped.
std::string toml_string(const std::string& text) {
  return replace_all(json::dump(text), "\x7F", "\\u007F");
}

/// Keeps an installer from putting the lock's wheels on another platform.
std::string platform_marker(const Platform& platform) {
  const bool arm = platform.arch == Arch::arm64;
  const bool windows = platform.os == Os::windows;
  const auto* machine = windows ? (arm ? "ARM64" : "AMD64") : (arm ? "aarch64" : "x86_64");
  return fmt::format("sys_platform == '{}' and platform_machine == '{}'", windows ? "win32" : "linux",
                     machine);
}

/// The cell's id, and each step that installs what this file does not have.
std::string lock_heading(const Cell& cell) {
  std::string heading = cell.id;
  for (const auto& step : cell.steps) {
    const auto is_absent = [&](const Package& package) {
      return std::ranges::count(cell.verdict->packages, package.file, &Package::file) == 0;
    };
    if (std::ranges::any_of(step.packages, is_absent))
      heading += fmt::format("\n# Step {0} has other packages: give --step {0}", step.id);
  }
  return heading;
}

}  // namespace

std::string to_pylock(const Cell& cell) {
  const auto& python = cell.target.python;
  auto text = fmt::format(
      "# {}\nlock-version = \"1.0\"\nenvironments = [\"{}\"]\nrequires-python = \"=={}.{}.*\"\n"
      "created-by = \"cumatrix\"\n",
      lock_heading(cell), platform_marker(cell.target.platform), python.major, python.minor);
  if (cell.verdict->packages.empty()) text += "packages = []\n";
  for (const auto& package : cell.verdict->packages) {
    require_pin(package, true);
    text += fmt::format(
        "\n[[packages]]\nname = {}\nversion = {}\n\n[[packages.wheels]]\nname = {}\n{} = {}\n"
        "hashes = {{ sha256 = {} }}\n",
        toml_string(package.name), toml_string(package.version), toml_string(package.file),
        is_address(package) ? "url" : "path",
        toml_string(is_address(package) ? package.url : path_of(package)), toml_string(package.sha256));
  }
  return text;
}

std::string to_requirements(const Cell& cell) {
  auto text =
      fmt::format("# {}\n# pip install --no-deps --require-hashes -r THIS_FILE\n", lock_heading(cell));
  for (const auto& package : cell.verdict->packages) {
    // A requirements file cannot bind a name to an index, so those files are named by address.
    const bool by_name = package.index == IndexRef::k_default && cell.default_index.url.empty();
    require_pin(package, false);
    if (!by_name && package.url.empty()) {
      // The hash still keeps pip to the planned file.
      text += package.index.empty()
                  ? "# Give pip the folder of this built wheel, with --find-links\n"
                  : fmt::format("# Give pip the address of index {}, with --extra-index-url\n",
                                replace_all(printable(package.index), "\n", ""));
    }
    const auto pin = by_name || package.url.empty()
                         ? "==" + package.version
                         : " @ " + replace_all(printable(address_of(package)), "\n", "");
    text += fmt::format("{}{} --hash=sha256:{}\n", package.name, pin, package.sha256);
  }
  return text;
}

}  // namespace cumatrix::report
