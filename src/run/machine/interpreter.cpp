#include "run/machine/interpreter.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"

namespace cumatrix::run {
namespace {

Interpreter parse_interpreter(const nlohmann::json& json) {
  const auto text = [&](const char* key) { return json.at(key).get<std::string>(); };
  Interpreter interpreter{.executable = text("executable"),
                          .implementation = text("implementation"),
                          .version = PythonVersion::parse(text("version")).value_or(PythonVersion{}),
                          .platform = text("platform"),
                          .prefix = text("prefix"),
                          .scripts = text("scripts"),
                          .site_packages = text("site_packages")};
  for (const auto& package : json.at("packages")) {
    // The first on the search path is the one that an import finds.
    interpreter.packages.try_emplace(
        normalize_name(package.at("name").get<std::string>()),
        Distribution{package.at("version").get<std::string>(), package.at("record").get<std::string>()});
  }
  return interpreter;
}

std::optional<Interpreter> working_interpreter(const std::string& executable, const Workspace& space) {
  auto found = inspect_interpreter(executable, space);
  if (auto* interpreter = std::get_if<Interpreter>(&found)) return std::move(*interpreter);
  return std::nullopt;
}

std::vector<std::string> path_folders() {
  return split(environment_variable("PATH").value_or(""), path_separator());
}

}  // namespace

bool Interpreter::suits(const Target& target) const {
  PythonVersion own = version;
  if (!target.python.patch) own.patch.reset();
  return implementation == "cpython" && own == target.python && platform == target.platform.name();
}

std::string Interpreter::describe() const {
  return fmt::format("{} {} for {}", implementation, version.to_string(), platform);
}

std::variant<Interpreter, std::string> inspect_interpreter(const std::string& executable,
                                                           const Workspace& space, Inspect depth,
                                                           const std::vector<std::string>& under_test) {
  const Path answer = space.folder() / "interpreter.json";
  std::filesystem::remove(answer);
  Command command{.arguments = {executable, "-I", space.probe().string(), "inventory", answer.string(),
                                depth == Inspect::packages ? "packages" : "version"},
                  .time_limit = std::chrono::minutes(2)};
  command.arguments.insert(command.arguments.end(), under_test.begin(), under_test.end());
  const auto process = run_process(command);
  if (!process.succeeded()) return how_it_ended(process);
  const auto text = read_file(answer);
  if (!text) return "did not run our script";
  return parse_interpreter(nlohmann::json::parse(*text));
}

std::optional<Interpreter> find_interpreter(const Target& target, const Workspace& space) {
  PythonVersion series = target.python;
  series.patch.reset();
  std::set<Path> tried;
  // Every folder is tried, since a version manager's shim may stand before an interpreter that works.
  for (const auto& name : {"python" + series.to_string(), std::string("python3"), std::string("python")}) {
    for (const auto& folder : path_folders()) {
      const auto file = find_on_path(name, folder);
      // A shim acts by the name that it is called by, so two links to one file may differ.
      if (!file ||
          !tried.insert(std::filesystem::canonical(std::filesystem::absolute(*file).parent_path()) / name)
               .second)
        continue;
      auto found = working_interpreter(file->string(), space);
      if (found && found->suits(target)) return found;
    }
  }
  const auto uv =
      run_process({.arguments = {"uv", "python", "find", "--no-config", "--no-project", "--system",
                                 "--no-python-downloads", uv_request(target.python)}});
  auto found = uv.succeeded() ? working_interpreter(std::string(trim(uv.out)), space) : std::nullopt;
  return found && found->suits(target) ? found : std::nullopt;
}

std::vector<Interpreter> interpreters_on_path(const Workspace& space) {
  const std::regex pattern(R"(python(3(\.\d\d+t?)?)?(\.exe)?)");
  std::map<std::string, Interpreter> by_version;
  std::set<Path> seen;
  for (const auto& folder : path_folders()) {
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
      if (!std::regex_match(entry.path().filename().string(), pattern)) continue;
      if (!seen.insert(std::filesystem::weakly_canonical(entry.path(), error)).second) continue;
      if (auto found = working_interpreter(entry.path().string(), space)) {
        by_version.try_emplace(found->version.to_string(), *found);
      }
    }
  }
  std::vector<Interpreter> all;
  for (const auto& entry : by_version) all.push_back(entry.second);
  return all;
}

bool uv_may_download(bool offline) {
  const auto policy = to_lower(environment_variable("UV_PYTHON_DOWNLOADS").value_or("automatic"));
  const bool allowed = policy == "automatic" || policy == "auto" || policy == "true" || policy == "1";
  return allowed && !offline && find_on_path("uv");
}

std::string uv_request(const PythonVersion& version) {
  return "cpython@" + version.to_string();
}

}  // namespace cumatrix::run
