#include "run/build/frontend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/index/settings.hpp"

namespace cumatrix::run {
namespace {

std::vector<std::string> limits_of_build(const Recipe& recipe) {
  auto limits = recipe.against;
  if (!recipe.torch.requirement.empty()) limits.push_back(recipe.torch.requirement);
  return limits;
}

/// Addresses travel in variables, where no list of processes shows their passwords.
Environment build_variables(const Recipe& recipe, const BuildOptions& options, const Path& scratch) {
  auto variables = current_environment();
  for (const auto& [key, value] : recipe.artifact.keys) variables[key] = value;
  if (const auto url = recipe.index.url.empty() ? index::default_index_url() : recipe.index.url; !url.empty())
    variables["UV_DEFAULT_INDEX"] = variables["PIP_INDEX_URL"] = url;
  std::vector<std::string> further;
  for (const auto& index : recipe.further_indexes) further.push_back(index.url);
  if (const auto& index = recipe.torch.index; index && std::ranges::count(further, index->url) == 0) {
    // torch's index has old copies of setuptools and the like, which uv would take in place of any other.
    if (further.empty() && recipe.torch.version) variables.emplace("UV_INDEX_STRATEGY", "unsafe-best-match");
    further.push_back(index->url);
  }
  if (!further.empty()) variables["UV_INDEX"] = variables["PIP_EXTRA_INDEX_URL"] = join(further, " ");
  if (!options.cuda_home.empty()) {
    const Path toolkit = std::filesystem::absolute(options.cuda_home);
    variables["CUDA_HOME"] = variables["CUDA_PATH"] = toolkit.string();
    variables["PATH"] = (toolkit / "bin").string() + path_separator() + variables["PATH"];
  }
  if (options.reuse) variables.emplace("SOURCE_DATE_EPOCH", "946684800");
  if (options.offline) variables["UV_OFFLINE"] = variables["PIP_NO_INDEX"] = "1";
  if (const auto limits = limits_of_build(recipe); !limits.empty()) {
    const Path file = scratch / "constraints.txt";
    write_file(file, join(limits, "\n") + "\n");
    for (const char* name : {"UV_BUILD_CONSTRAINT", "PIP_BUILD_CONSTRAINT", "PIP_CONSTRAINT"})
      variables[name] += (variables[name].empty() ? "" : " ") + file.string();
  }
  // setuptools would link the objects that the last variant left in the checkout's build/.
  const Path settings = scratch / "setup.cfg";
  write_file(settings, fmt::format("[build]\nbuild_base = {}\n", (scratch / "build").generic_string()));
  variables.emplace("DIST_EXTRA_CONFIG", settings.string());
  variables["PIP_DISABLE_PIP_VERSION_CHECK"] = "1";
  return variables;
}

}  // namespace

bool builds_with_uv(const BuildOptions& options) {
  return options.installer.empty() ? find_on_path("uv").has_value() : options.installer == "uv";
}

ProcessResult run_build_frontend(const Recipe& recipe, const BuildOptions& options, const std::string& python,
                                 const Path& sources, const Path& out, Workspace& space) {
  using Words = std::vector<std::string>;
  const bool uv = builds_with_uv(options);
  const auto limits = limits_of_build(recipe);
  // A bare setup.py has no way to ask for the torch that it imports.
  const bool isolated = limits.empty() || !std::filesystem::is_directory(sources) ||
                        std::filesystem::exists(sources / "pyproject.toml");
  const Path environment = space.folder() / "env";
  const std::string own_python =
      (environment / (host().os == Os::windows ? "Scripts" : "bin") / executable_name("python")).string();
  std::vector<Words> commands;
  if (!uv) commands.push_back({python, "-I", "-m", "venv", environment.string()});
  if (uv && !isolated)
    commands.push_back({"uv", "venv", "--no-project", "--python", python, environment.string()});
  if (!isolated) {
    auto& words = commands.emplace_back(uv ? Words{"uv", "pip", "install", "--python", own_python}
                                           : Words{own_python, "-I", "-m", "pip", "install"});
    words.insert(words.end(), {"setuptools", "wheel"});
    words.insert(words.end(), limits.begin(), limits.end());
  }
  auto& words =
      commands.emplace_back(uv ? Words{"uv", "build", "--wheel", "--no-sources", "--python",
                                       isolated ? python : own_python, "--out-dir"}
                               : Words{own_python, "-I", "-m", "pip", "wheel", "--no-deps", "--wheel-dir"});
  words.insert(words.end(), {out.string(), std::filesystem::absolute(sources).string()});
  if (!isolated) words.emplace_back("--no-build-isolation");

  const auto variables = build_variables(recipe, options, space.folder());
  ProcessResult process;
  for (const auto& command : commands) {
    process = space.stream({.arguments = command, .directory = space.folder(), .environment = variables});
    if (!process.succeeded()) break;
  }
  return process;
}

}  // namespace cumatrix::run
