// What a resolution has to say of a solution, which installs but may not be the one that was meant.
#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "plan/resolution/newest.hpp"
#include "plan/resolution/resolution.hpp"

namespace cumatrix::plan {

void Resolution::prefer_newest_builds() {
  for (const auto& [name, source] : provider.bindings().artifacts) {
    const auto built = provider.listing(name).value;
    if (!built || built->releases().size() < 2) continue;
    if (const auto* newest = newest_build(*built, m_request)) m_request.preferred.try_emplace(name, *newest);
  }
}

State Resolution::hold_to_newest(const resolve::Solution& solution) {
  std::vector<resolve::Root> floors;
  m_behind.clear();
  for (const auto& package : solution.packages) {
    if (!package.file || !package.required_by.front().package.empty() ||
        m_request.artifacts.contains(package.name))
      continue;
    const auto newest = newest_release(package, m_request, provider);
    if (newest.state == State::waiting) return State::waiting;
    if (!newest.value) {
      m_doubt = checks::finding(checks::Kind::index_failure, newest.reason);
      return State::failed;
    }
    const auto version = newest.value->to_string();
    floors.push_back({Requirement::parse(package.name + ">=" + version), "the gate"});
    if (newest.value->compare_public(package.version) == 0) continue;
    m_behind.push_back(checks::finding(checks::Kind::not_newest,
                                       fmt::format("{} {} is taken, and not {}, the newest", package.name,
                                                   package.version.to_string(), version),
                                       {}, {package.name}));
  }
  if (m_behind.empty()) return State::absent;
  m_request.constraints.insert(m_request.constraints.end(), floors.begin(), floors.end());
  return State::ready;
}

void Resolution::fall_behind(const resolve::Conflict& why) {
  conflict = why;
  for (auto& behind : m_behind) {
    behind.message += "\n  " + join(why.lines, "\n  ");
    behind.cause += ": " + why.cause;
    if (why.package != behind.packages.front()) behind.packages.push_back(why.package);
    behind.fixes = {"wait for what the newest lacks, or require the older one by its version"};
    remarks.add(behind);
  }
}

/// A wheel left over from an earlier build must not become the one under test, nor a damaged one.
void Resolution::check_build(const Package& package, const resolve::Resolved& resolved) {
  const auto* folder = m_shared.wheels.folder(package.source);
  // A gate says this of the release as a whole.
  if (folder && folder != m_shared.release && m_shared.options.inspect != Inspect::none) {
    if (const auto& damage = folder->damage(*resolved.file); !damage.empty()) {
      remarks.add(checks::finding(checks::Kind::damaged_wheel,
                                  fmt::format("{} is damaged: {}", package.file, damage), "build it again",
                                  {package.name}));
    }
  }
  if (!provider.bindings().artifacts.contains(package.name)) return;
  const auto built = provider.listing(package.name).value;
  const auto* newest = newest_build(*built, m_request);
  if (!newest || newest->compare_public(resolved.version) <= 0) return;
  auto message = fmt::format("the wheel folder of {} has {} {}, but this cell would test the older {}",
                             package.source, package.name, newest->to_string(), package.version);
  for (const auto& choice : m_solver->explain(package.name)) {
    if (choice.version == *newest) message += fmt::format("\n  {}: {}", newest->to_string(), choice.refusal);
  }
  remarks.add(checks::finding(checks::Kind::older_build, message,
                              "remove the wheels of other builds, or choose among them with a constraint",
                              {package.name}));
}

void Resolution::check_hashes(const resolve::Solution& solution) {
  for (const auto& resolved : solution.packages) {
    const auto* line = resolved.file ? provider.refuses_hash(resolved.name, *resolved.file) : nullptr;
    if (!line) continue;
    const auto& file = *resolved.file;
    const auto hash = provider.hash_of(file);
    if (hash.empty()) {
      remarks.warn(
          checks::finding(checks::Kind::other_hash,
                          fmt::format("the index gives no hash for {}, so {} was not held against it",
                                      file.filename, line->to_string()),
                          {}, {resolved.name}, *line));
    } else {
      remarks.add(checks::finding(checks::Kind::other_hash,
                                  fmt::format("{} has none of the hashes in {}\n  it has sha256:{}",
                                              file.filename, line->to_string(), hash),
                                  "write that file again, for this cell's platform and Python too",
                                  {resolved.name}, *line));
    }
  }
}

void Resolution::take(const resolve::Note& note) {
  using enum resolve::Note::Kind;
  const bool for_users = m_cell.entry.kind == CellKind::gate;
  const auto is_behind = [&](const Finding& problem) {
    return checks::is(problem, checks::Kind::not_newest) && problem.packages.front() == note.package;
  };
  // What a gate's cell is there for: the release, and what --require names.
  const auto is_ours = [&](const std::string& name) {
    return name.empty() || (for_users && (m_request.artifacts.contains(name) || m_needs.is_asked(name)));
  };
  auto said = checks::finding(kind_of(note.kind), note.message, {}, {note.package});
  switch (note.kind) {
    case older_version: older_versions.push_back(note); return;
    case missing_extra:
      said.fixes = {"correct the extra's name, or require a release that has it"};
      return std::ranges::any_of(note.named_by, is_ours) ? remarks.add(said) : remarks.warn(said);
    case newer_sdist:
    case placeholder:
    case unasked_prerelease:
      if (std::ranges::any_of(remarks.problems, is_behind)) return;
      if (!for_users) return note.kind == newer_sdist ? remarks.warn(said) : void();
      said.fixes = {fmt::format("bound {} to releases that install here, or wait for one", note.package)};
      return remarks.add(said);
    case yanked:
    case bad_metadata:
    case undated: return remarks.warn(said);
  }
}

}  // namespace cumatrix::plan
