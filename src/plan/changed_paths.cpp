#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/plan/changes.hpp"

// What git says has changed. Each call overrides the settings by which git could hide a change.
namespace cumatrix::plan {
namespace {

std::string ask_git(std::vector<std::string> arguments, const std::string& ref) {
  arguments.insert(arguments.begin(), {"git", "--no-replace-objects", "-c", "core.fsmonitor=false"});
  const auto result = run_process({.arguments = std::move(arguments)});
  if (result.succeeded()) return result.out;
  const auto said =
      trim(result.error).empty() ? "they have no common history" : split(trim(result.error), '\n').front();
  throw InputError({"--changed-since"}, fmt::format("git cannot compare '{}' with HEAD: {}", ref, said),
                   "fetch it with its history; in GitHub Actions, check out with fetch-depth: 0");
}

struct Tracked {
  std::string path;
  std::string object;
  bool is_link = false;
  bool is_unwatched =
      false;  ///< Marked assume-unchanged or skip-worktree, so `git diff` does not look at it.
};

std::vector<Tracked> tracked_files(const std::string& ref) {
  std::vector<Tracked> files;
  for (const auto& entry : split(ask_git({"ls-files", "-v", "--stage", "-z"}, ref), '\0')) {
    const auto tab = entry.find('\t');
    const auto fields = split(entry.substr(0, tab), ' ');  // The mark, the mode, the object and the stage.
    if (fields.size() != 4) continue;
    files.push_back({entry.substr(tab + 1), fields[2], fields[1] == "120000", fields[0] != "H"});
  }
  return files;
}

/// A change to a file is one to each tracked link that leads to it, or to a folder above it.
void add_links_to(std::vector<std::string>& paths, const std::vector<Tracked>& files) {
  const auto changed = paths;
  for (const auto& file : files) {
    if (!file.is_link) continue;
    std::error_code error;
    const auto target = std::filesystem::relative(file.path, error).generic_string();
    for (const auto& path : changed) {
      if (!error && (path + "/").starts_with(target + "/"))
        paths.push_back(file.path + path.substr(target.size()));
    }
  }
}

}  // namespace

std::vector<std::string> changed_paths(const config::Project& project, const std::string& ref) {
  const std::string base(trim(ask_git({"merge-base", "--end-of-options", ref, "HEAD"}, ref)));
  const Path here = "top/" + std::string(trim(ask_git({"rev-parse", "--show-prefix"}, ref)));
  const auto differing = ask_git({"diff", "--name-only", "--no-renames", "--no-relative",
                                  "--ignore-submodules=untracked", "-z", base, "--"},
                                 ref);
  std::vector<std::string> paths;
  for (const auto& path : split(differing, '\0')) {
    if (!path.empty()) paths.push_back(Path("top/" + path).lexically_relative(here).generic_string());
  }
  const auto files = tracked_files(ref);
  for (const auto& file : files) {
    if (file.is_unwatched && !file.is_link && std::filesystem::is_regular_file(file.path) &&
        trim(ask_git({"hash-object", "--", file.path}, ref)) != file.object)
      paths.push_back(file.path);
  }
  // Untracked files alone are no change: a build on the base itself leaves some too.
  if (paths.empty()) return paths;
  for (const auto& path :
       split(ask_git({"ls-files", "--others", "--exclude-per-directory=.gitignore", "-z"}, ref), '\0')) {
    // A CI job's own downloads and outputs are untracked files too.
    const auto in_a_package = [&](const auto& package) { return path.starts_with(package.path + '/'); };
    if (std::ranges::any_of(project.rules.packages, in_a_package) && !path.ends_with(".whl"))
      paths.push_back(path);
  }
  add_links_to(paths, files);
  return paths;
}

}  // namespace cumatrix::plan
