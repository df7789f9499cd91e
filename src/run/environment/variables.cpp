#include "cumatrix/base/text.hpp"
#include "run/cell_run.hpp"
#include "run/environment/inherited.hpp"

namespace cumatrix::run {
namespace {

void put_first(Environment& variables, const std::string& name, const std::vector<Path>& folders) {
  if (folders.empty()) return;
  std::vector<std::string> all;
  for (Path folder : folders) all.push_back(folder.make_preferred().string());
  // An empty entry would stand for the working directory.
  if (!variables[name].empty()) all.push_back(variables[name]);
  variables[name] = join(all, std::string(1, path_separator()));
}

/// Windows has no run path, so NVRTC finds its builtins only through PATH.
std::vector<Path> wheel_dll_folders(const Path& site_packages) {
  std::vector<Path> folders;
  for (const auto& dll : files_matching(site_packages, "nvidia/**/*.dll")) {
    if (folders.empty() || folders.back() != dll.parent_path()) folders.push_back(dll.parent_path());
  }
  return folders;
}

}  // namespace

Environment variables_for(const CellRun& run, const Step& step) {
  const bool windows = host().os == Os::windows;
  auto variables = inherited_variables(run.cell);
  for (const char* name :
       {"CUDA_HOME", "CUDA_PATH", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT_ENVIRONMENT"}) {
    variables.erase(name);
  }
  variables["VIRTUAL_ENV"] = run.python.prefix.string();
  variables["PYTHONUNBUFFERED"] = "1";
  variables["CUMATRIX_CELL"] = run.cell.id;
  variables["CUMATRIX_STEP"] = step.id;
  variables["CUMATRIX_RESULTS"] = std::filesystem::absolute(run.folder).generic_string();
  const Path& toolkit = run.toolkit.root;
  if (!toolkit.empty()) variables["CUDA_HOME"] = variables["CUDA_PATH"] = toolkit.string();
  for (const KeyValues* layer : {&run.cell.env, &step.env}) {
    for (const auto& [name, value] : *layer) variables[windows ? to_upper(name) : name] = value;
  }
  if (windows) put_first(variables, "PATH", wheel_dll_folders(run.python.site_packages));
  if (!toolkit.empty()) {
    put_first(variables, windows ? "PATH" : "LD_LIBRARY_PATH", run.toolkit.library_folders());
    put_first(variables, "PATH", {toolkit / "bin"});
  }
  std::vector<Path> own{run.python.executable.parent_path()};
  if (run.python.scripts != own.front()) own.push_back(run.python.scripts);
  put_first(variables, "PATH", own);
  return variables;
}

}  // namespace cumatrix::run
