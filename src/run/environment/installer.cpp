#include "run/environment/installer.hpp"

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/wheel_name.hpp"
#include "run/cache/unpack_wheel.hpp"
#include "run/environment/room.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

/// Only the settings by which uv gets and keeps interpreters stay: others could change what is installed.
Environment without_installer_settings() {
  auto variables = current_environment();
  std::erase_if(variables, [](const auto& variable) {
    const std::string& name = variable.first;
    if (name.starts_with("UV_PYTHON_") || name == "UV_NATIVE_TLS" || name == "UV_SYSTEM_CERTS") return false;
    return name.starts_with("PIP_") || name.starts_with("UV_") || name == "PYTHONPATH" ||
           name == "PYTHONHOME";
  });
  // pip reads none of its files when this names the null device.
  variables["PIP_CONFIG_FILE"] = host().os == Os::windows ? "nul" : "/dev/null";
  return variables;
}

std::vector<std::string> followed_by(std::vector<std::string> words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// Installers refuse a file whose name has a label that its METADATA lacks.
std::string name_to_install(const Wheel& wheel) {
  const auto named = WheelName::parse(wheel.package.file);
  const auto own = Version::parse(wheel.version());
  if (!named || !own || !is_relabelled(*own, named->version)) return wheel.package.file;
  auto fields = split(wheel.package.file, '-');
  fields[1] = wheel.version();
  return join(fields, "-");
}

}  // namespace

std::optional<Installer> Installer::find(const std::string& wanted, const Path& python) {
  const std::vector<std::vector<std::string>> commands{
      {"uv"}, {python.string(), "-I", "-m", "pip"}, {"pip3"}, {"pip"}};
  for (const auto& command : commands) {
    Installer installer;
    installer.m_name = command.front() == "uv" ? "uv" : "pip";
    if (!wanted.empty() && wanted != installer.m_name) continue;
    const auto process = run_process(
        {.arguments = followed_by(command, {"--version"}), .environment = without_installer_settings()});
    const auto words = split(trim(process.out), ' ');
    if (!process.succeeded() || words.size() < 2) continue;
    installer.m_version = words[1];
    installer.m_command = command;
    return installer;
  }
  return std::nullopt;
}

Command Installer::creation(const std::string& python, const Path& folder) const {
  using Words = std::vector<std::string>;
  // With no cache uv makes a temporary one, which a killed run would leave behind.
  const std::string cache = "--cache-dir=" + (folder.parent_path() / "uv-cache").string();
  const auto words = m_name == "uv" ? Words{"uv",           "venv", "--quiet",  "--no-config",
                                            "--no-project", cache,  "--python", python}
                                    : Words{python, "-I", "-m", "venv", "--without-pip"};
  return {.arguments = followed_by(words, {folder.string()}), .environment = without_installer_settings()};
}

Path Installer::python_in(const Path& folder) {
  return folder / (host().os == Os::windows ? "Scripts" : "bin") / executable_name("python");
}

Path Installer::create_environment(const std::string& python, Workspace& space,
                                   const std::string& name) const {
  const Command command = creation(python, space.folder() / name);
  if (const auto process = space.stream(command); !process.succeeded()) {
    require_room(space, process.out);
    throw Halt(RunOutcome::bad_runner,
               "could not make an environment: " + command.arguments.front() + " " + how_it_ended(process));
  }
  return python_in(space.folder() / name);
}

Command Installer::installation(const std::vector<const Wheel*>& wheels, const Path& python,
                                const Path& scratch) const {
  const std::string executable = python.string();
  auto words = m_name == "uv"
                   ? followed_by(m_command, {"pip", "install", "--no-config", "--offline", "--reinstall",
                                             "--cache-dir", "uv-cache", "--python", executable})
                   : followed_by(m_command, {"--python", executable, "install", "--disable-pip-version-check",
                                             "--no-cache-dir", "--no-compile", "--no-warn-script-location",
                                             "--force-reinstall"});
  words.insert(words.end(), {"--no-index", "--no-deps"});

  // Near names keep the command short for Windows, and free of what an installer reads as extras or markers.
  disk::remove_all(scratch.string());
  disk::make_folders(scratch.string());
  for (const Wheel* wheel : wheels) {
    words.push_back("./" + name_to_install(*wheel));
    disk::copy(wheel->tree->root() + std::string(k_rest_wheel), (scratch / words.back()).string());
  }
  return {.arguments = words, .directory = scratch, .environment = without_installer_settings()};
}

ProcessResult Installer::install(const std::vector<Package>& packages, const Interpreter& python,
                                 Wheels& wheels, Workspace& space) const {
  const auto fetched = wheels.fetch(packages, python);
  for (const Wheel* wheel : fetched) {
    if (wheel->tree) continue;
    const std::string reason = wheel->package.file + " cannot be installed: " + wheel->fault;
    space.say(reason);
    return {.end = ProcessResult::End::not_started, .out = reason, .error = reason};
  }
  const Path folder = space.folder() / "wheels";
  auto process = space.stream(installation(fetched, python.executable, folder));
  if (!process.succeeded()) require_room(space, process.out);
  disk::remove_all(folder.string());
  if (!process.succeeded()) return process;
  for (const Wheel* wheel : fetched) wheels.link(*wheel, python);
  return process;
}

}  // namespace cumatrix::run
