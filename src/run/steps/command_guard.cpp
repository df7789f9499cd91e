#include "run/steps/command_guard.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix::run {
namespace {

/// The script that takes the place of a tool which PATH finds outside the environment.
std::string shim_script(const std::string& tool, const Path& found) {
  if (tool.starts_with("pip")) {
    // A version manager's shim looks along PATH in turn, and must not find us again.
    return fmt::format(R"(PATH=${{PATH/"${{0%/*}}:"/}} exec {} --python "$VIRTUAL_ENV" "$@")",
                       shell_line({found.generic_string()}));
  }
  return fmt::format("echo '{} is not installed in this cell: require it in the rules' >&2; exit 127", tool);
}

/// Returns the folder of the scripts.
Path write_shims(const CellRun& run, const std::string& search_path) {
  namespace fs = std::filesystem;
  Path folder = run.space.folder() / "shims";
  fs::remove_all(folder);
  const auto versioned_pip = fmt::format("pip3.{}", run.python.version.minor);
  for (const std::string tool :
       {"pip", "pip3", versioned_pip.c_str(), "pytest", "py.test", "coverage", "coverage3"}) {
    const auto found = find_on_path(tool, search_path);
    if (!found || found->parent_path() == run.python.scripts) continue;
    write_file(folder / tool, "#!/usr/bin/env bash\n" + shim_script(tool, fs::absolute(*found)) + "\n");
    fs::permissions(folder / tool, fs::perms::owner_exec, fs::perm_options::add);
  }
  return folder;
}

}  // namespace

void guard_command(const CellRun& run, Environment& variables) {
  // Otherwise `uv run` makes an environment of its own, from the checkout.
  if (std::filesystem::exists(run.python.prefix / "pyvenv.cfg")) {
    variables.emplace("UV_PROJECT_ENVIRONMENT", run.python.prefix.string());
    variables.emplace("UV_NO_SYNC", "1");
  }
  // An environment that existed is not ours to write in, and may well have its tools elsewhere.
  if (!run.installer) return;
  // After the environment's own folder, so that a tool which the command installs is found.
  auto folders = split(variables["PATH"], path_separator());
  folders.insert(folders.begin() + 1, write_shims(run, variables["PATH"]).string());
  variables["PATH"] = join(folders, std::string(1, path_separator()));
}

}  // namespace cumatrix::run
