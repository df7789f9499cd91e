#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

Path folder_from(std::string_view variable, const Path& otherwise) {
  const auto value = environment_variable(variable);
  return value ? Path(*value) : otherwise;
}

std::vector<Path> machine_pip_folders() {
  if (host().os == Os::windows) return {folder_from("PROGRAMDATA", "C:/ProgramData") / "pip"};
  if (host().os == Os::macos) return {"/Library/Application Support/pip"};
  std::vector<Path> folders;
  for (const auto& folder : split(environment_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ':')) {
    folders.push_back(Path(folder) / "pip");
  }
  folders.emplace_back("/etc");
  return folders;
}

std::vector<Path> user_pip_folders(const Path& home) {
  if (host().os == Os::windows)
    return {home / "pip", folder_from("APPDATA", home / "AppData/Roaming") / "pip"};
  if (host().os == Os::macos)
    return {home / ".pip", home / ".config/pip", home / "Library/Application Support/pip"};
  return {home / ".pip", folder_from("XDG_CONFIG_HOME", home / ".config") / "pip"};
}

}  // namespace

std::vector<Path> pip_config_files() {
  const bool windows = host().os == Os::windows;
  const auto named = environment_variable("PIP_CONFIG_FILE");
  if (named == (windows ? "nul" : "/dev/null")) return {};

  auto files = machine_pip_folders();
  std::error_code error;
  if (const auto home = home_folder(); home && !(named && std::filesystem::exists(*named, error))) {
    for (const auto& folder : user_pip_folders(*home)) files.push_back(folder);
  }
  if (const auto environment = environment_variable("VIRTUAL_ENV")) files.emplace_back(*environment);
  for (auto& file : files) file /= windows ? "pip.ini" : "pip.conf";
  if (named) files.emplace_back(*named);
  return files;
}

}  // namespace cumatrix
