#include "run/environment/installer.hpp"

#include "cumatrix/base/text.hpp"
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

Path Installer::create_environment(const std::string& python, Workspace& space,
                                   const std::string& name) const {
  const Path folder = space.folder() / name;
  using Words = std::vector<std::string>;
  const auto words = m_name == "uv" ? Words{"uv",           "venv",       "--quiet",  "--no-config",
                                            "--no-project", "--no-cache", "--python", python}
                                    : Words{python, "-I", "-m", "venv", "--without-pip"};
  const auto process = space.stream(
      {.arguments = followed_by(words, {folder.string()}), .environment = without_installer_settings()});
  if (!process.succeeded()) {
    throw Halt(RunOutcome::bad_runner,
               "could not make an environment: " + words.front() + " " + how_it_ended(process));
  }
  return folder / (host().os == Os::windows ? "Scripts" : "bin") / executable_name("python");
}

ProcessResult Installer::install(const std::vector<Path>& wheels, const Path& python,
                                 Workspace& space) const {
  // uv's cache is the cell's own: the environment is hard-linked to it, so a step could spoil a shared one.
  auto words = m_name == "uv"
                   ? followed_by(m_command, {"pip", "install", "--no-config", "--offline", "--reinstall",
                                             "--cache-dir", "../uv-cache", "--python", python.string()})
                   : followed_by(m_command, {"--python", python.string(), "install",
                                             "--disable-pip-version-check", "--no-cache-dir", "--no-compile",
                                             "--no-warn-script-location", "--force-reinstall"});
  words.insert(words.end(), {"--no-index", "--no-deps"});

  // Bare names keep the command short for Windows, and free of what an installer reads as extras or markers.
  const Path folder = space.folder() / "wheels";
  std::filesystem::remove_all(folder);
  for (const auto& wheel : wheels) {
    link_or_copy(wheel, folder / wheel.filename());
    words.push_back(wheel.filename().string());
  }
  auto process =
      space.stream({.arguments = words, .directory = folder, .environment = without_installer_settings()});
  std::filesystem::remove_all(folder);
  return process;
}

}  // namespace cumatrix::run
