#include "cumatrix/index/git.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::index {
namespace {

ProcessResult run_git(const Path& folder, std::vector<std::string> words) {
  auto variables = current_environment();
  // A hook sets these, for the user's own repository.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) variables.erase(name);
  variables["GIT_TERMINAL_PROMPT"] = "0";
  variables["LC_ALL"] = "C";
  words.insert(words.begin(), {"git", "-c", "http.lowSpeedLimit=100", "-c", "http.lowSpeedTime=60"});
  return run_process({.arguments = std::move(words),
                      .directory = folder,
                      .environment = variables,
                      .time_limit = std::chrono::minutes(30)});
}

GitSources git_failure(const std::string& url, const ProcessResult& process) {
  const auto said = split(trim(printable(process.error)), '\n');
  const auto fatal = std::ranges::find_if(said, [](const auto& line) { return line.starts_with("fatal: "); });
  return {.reason = fmt::format("could not read {}: git {}{}", url, process.describe(),
                                fatal == said.end() ? "" : ": " + *fatal)};
}

bool is_start_of_commit_id(const std::string& ref) {
  constexpr std::size_t k_shortest = 7;
  return ref.size() >= k_shortest && ref.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_commit_id(const std::string& ref) {
  return (ref.size() == 40 || ref.size() == 64) && is_start_of_commit_id(ref);
}

/// No server looks up a short id, so this takes the history of all branches and tags.
GitSources complete_commit_id(const std::string& url, const std::string& start, const Path& folder) {
  const auto fetched = run_git(folder, {"fetch", "--quiet", "--filter=blob:none", "--tags", "origin"});
  if (!fetched.succeeded()) return git_failure(url, fetched);
  const auto parsed = run_git(folder, {"rev-parse", "--quiet", "--verify", start + "^{commit}"});
  if (parsed.succeeded()) return {.state = State::ready, .commit = std::string(trim(parsed.out))};
  return {.state = State::absent,
          .reason = fmt::format("{} has no tag, branch or single commit {}", url, start)};
}

GitSources find_commit(const std::string& url, const std::string& ref, const Path& folder) {
  if (is_commit_id(ref)) return {.state = State::ready, .commit = ref};
  const auto listed = run_git(folder, {"ls-remote", "--", url, ref, ref + "^{}"});
  if (!listed.succeeded()) return git_failure(url, listed);
  std::map<std::string, std::string> commits;
  for (const auto& line : split(listed.out, '\n')) {
    if (const auto parts = split(trim(line), '\t'); parts.size() == 2) commits[parts[1]] = parts[0];
  }
  // NAME^{} is the commit behind an annotated tag.
  for (const auto& name :
       {ref + "^{}", ref, "refs/tags/" + ref + "^{}", "refs/tags/" + ref, "refs/heads/" + ref}) {
    if (commits.contains(name)) return {.state = State::ready, .commit = commits.at(name)};
  }
  return {.state = State::absent, .reason = fmt::format("{} has no tag or branch {}", url, ref)};
}

/// Into a new repository in `folder`. The contents of files come when they are first wanted.
GitSources fetch_commit(const std::string& url, const std::string& ref, const Path& folder, History history) {
  std::filesystem::create_directories(folder);
  auto found = find_commit(url, ref, folder);
  const bool may_be_short = found.state == State::absent && is_start_of_commit_id(ref);
  if (found.state != State::ready && !may_be_short) return found;
  auto process = run_git(folder, {"init", "--quiet"});
  if (process.succeeded()) process = run_git(folder, {"remote", "add", "--", "origin", url});
  if (!process.succeeded()) return git_failure(url, process);
  if (may_be_short) return complete_commit_id(url, ref, folder);
  process = run_git(folder, {"fetch", "--quiet", "--filter=blob:none",
                             history == History::whole ? "--tags" : "--depth=1", "origin", found.commit});
  if (process.succeeded()) return found;
  if (process.error.find("not our ref") == std::string::npos) return git_failure(url, process);
  return {.state = State::absent, .reason = fmt::format("{} has no commit {}", url, found.commit)};
}

}  // namespace

GitSources read_from_git(const std::string& url, const std::string& ref,
                         const std::vector<std::string>& paths) {
  const TemporaryFolder folder;
  auto sources = fetch_commit(url, ref, folder.path(), History::none);
  if (sources.state != State::ready) return sources;
  for (const auto& path : paths) {
    const auto listed = run_git(folder.path(), {"ls-tree", "--name-only", sources.commit, "--", path});
    if (listed.succeeded() && listed.out.empty()) continue;
    const auto shown = run_git(folder.path(), {"cat-file", "blob", sources.commit + ':' + path});
    if (!shown.succeeded()) return git_failure(url, shown);
    sources.files[path] = shown.out;
  }
  return sources;
}

GitSources check_out(const std::string& url, const std::string& ref, const Path& folder, History history) {
  auto sources = fetch_commit(url, ref, folder, history);
  if (sources.state != State::ready) return sources;
  auto process = run_git(folder, {"checkout", "--quiet", "--detach", sources.commit});
  if (process.succeeded())
    process = run_git(folder, {"submodule", "update", "--quiet", "--init", "--recursive"});
  return process.succeeded() ? sources : git_failure(url, process);
}

}  // namespace cumatrix::index
