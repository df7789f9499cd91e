#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cumatrix/base/text.hpp"
#include "cumatrix/resolve/solver.hpp"

namespace cumatrix::resolve {

struct FakeRelease {
  std::string id;  ///< "name version".
  std::vector<std::string> needs;
  std::vector<std::string> tags = {"py3-none-any"};
  std::string python;                 ///< Requires-Python, on the page.
  std::string headers;                ///< More lines of METADATA.
  std::optional<std::string> yanked;  ///< The reason.
  bool sdist = false;
  std::string uploaded;

  std::string name() const { return split(id, ' ')[0]; }
  std::string version() const { return split(id, ' ')[1]; }
};

/// Answers each question one round after it is first asked. A question is a name, or "name version".
class FakeIndex : public Provider {
public:
  explicit FakeIndex(std::vector<FakeRelease> releases) : m_releases(std::move(releases)) {}

  std::set<std::string> failing;
  std::function<int(const std::string&)> delay = [](const std::string&) { return 1; };
  std::vector<std::vector<std::string>> rounds = {{}};  ///< What was first asked in each.

  Answer<Listing> listing(const std::string& name) override {
    if (const State state = ask(name); state != State::ready) return {state, nullptr, "no page of " + name};
    std::vector<DistributionFile> files;
    for (std::size_t i = 0; i < m_releases.size(); ++i) {
      const FakeRelease& release = m_releases[i];
      if (!release.id.starts_with(name + ' ')) continue;
      const std::string stem = replace_all(name, "-", "_") + '-' + release.version();
      for (const std::string& tag : release.tags) {
        files.push_back({.filename = stem + '-' + tag + ".whl",
                         .url = std::to_string(i),
                         .requires_python = release.python,
                         .yanked = release.yanked.has_value(),
                         .yanked_reason = release.yanked.value_or(""),
                         .upload_time = parse_timestamp(release.uploaded)});
      }
      if (release.sdist) files.push_back({.filename = stem + ".tar.gz"});
    }
    if (files.empty()) return {State::absent};
    return {State::ready, std::make_shared<const Listing>(name, std::move(files))};
  }

  Answer<CoreMetadata> metadata(const std::string& name, const DistributionFile& wheel) override {
    const FakeRelease& release = m_releases[std::stoul(wheel.url)];
    if (const State state = ask(release.id); state != State::ready)
      return {state, nullptr, "no metadata of " + release.id};
    std::string text = fmt::format("{}Name: {}\nVersion: {}\n", release.headers, name, release.version());
    for (const std::string& need : release.needs) text += "Requires-Dist: " + need + '\n';
    return {State::ready, std::make_shared<const CoreMetadata>(CoreMetadata::parse(text))};
  }

  std::string source_of(const std::string&) const override { return "the index"; }

  const Outcome& finish(Solver& solver) {
    while (std::holds_alternative<Waiting>(solver.advance())) rounds.emplace_back();
    return solver.advance();
  }

private:
  State ask(const std::string& question) {
    const int round = static_cast<int>(rounds.size());
    if (!m_due.contains(question)) {
      m_due[question] = round + delay(question);
      rounds.back().push_back(question);
    }
    if (round < m_due[question]) return State::waiting;
    return failing.contains(question) ? State::failed : State::ready;
  }

  std::vector<FakeRelease> m_releases;
  std::map<std::string, int> m_due;
};

/// For CPython 3.12 on linux-64. The origins are rules:1, rules:2 and so on.
inline Request requiring(const std::vector<std::string>& requirements) {
  Request request{.target = {3, 12, false, Os::linux, Arch::amd64},
                  .environment = {.python_version = "3.12", .sys_platform = "linux"},
                  .python = *Version::parse("3.12.0")};
  for (const std::string& text : requirements) {
    request.roots.push_back({Requirement::parse(text), fmt::format("rules:{}", request.roots.size() + 1)});
  }
  return request;
}

/// A solution's packages and then its notes; a conflict's kind and cause and then its lines; a failure.
inline std::string text_of(const Outcome& outcome) {
  if (const auto* failure = std::get_if<Failure>(&outcome)) return "failure: " + failure->message;
  if (const auto* conflict = std::get_if<Conflict>(&outcome)) {
    return fmt::format("{}: {}\n{}", to_string(conflict->kind), conflict->cause, join(conflict->lines, "\n"));
  }
  std::vector<std::string> packages;
  for (const Resolved& package : std::get<Solution>(outcome).packages) {
    packages.push_back(package.name + ' ' +
                       (package.file == nullptr ? "unbuilt" : package.version.to_string()));
  }
  std::string text = join(packages, ", ");
  for (const Note& note : std::get<Solution>(outcome).notes)
    text += fmt::format("\n{}: {}", to_string(note.kind), note.message);
  return text;
}

inline std::string solve(FakeIndex& index, Request request) {
  Solver solver(std::move(request), index);
  return text_of(index.finish(solver));
}

inline std::string solve(std::vector<FakeRelease> releases, Request request) {
  FakeIndex index(std::move(releases));
  return solve(index, std::move(request));
}

}  // namespace cumatrix::resolve
