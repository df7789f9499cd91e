#include "resolve/foresight.hpp"

#include <algorithm>
#include <utility>

namespace cumatrix::resolve {

void Foresight::expect(const Requirement& requirement) {
  Project& project = m_table.project(requirement.name);
  m_open.push_back({.project = &project, .requirement = &requirement, .extras = requirement.extras});
}

void Foresight::expect(Project& project, const VersionSet& among, const std::string& extra) {
  const auto release = m_table.best(project, among);
  if (!release) return;
  m_likely[&project] = *release;
  if (!m_expected.emplace(&project, *release, extra).second) return;
  m_open.push_back({.project = &project, .among = among, .extras = {extra}, .release = release});
}

void Foresight::expect_more_rejections(Project& project, VersionSet among, std::size_t rejected) {
  // Most rejections end within a few releases, and every cell has wheels of its own to ask about.
  const bool many = rejected >= 5;
  const std::size_t batch = many ? std::min<std::size_t>(rejected, 32) : 2;
  for (std::size_t i = 0; i < batch; ++i) {
    const auto release = m_table.best(project, among);
    if (!release) return;
    among.erase(*release);
    if (many && among.empty()) {
      // A requirer that is itself backtracking allows one more release each time, as boto3 does of botocore.
      for (const std::size_t next : project.permitted.members()) {
        if (m_table.comes_before(project, *release, next)) among.insert(next);
      }
    }
    m_table.fetch(project, *release);
    m_open.push_back({.project = &project, .release = release, .spare = true});
  }
}

void Foresight::advance() {
  std::deque<Guess> waiting;
  while (!m_open.empty()) {
    Guess guess = std::move(m_open.front());
    m_open.pop_front();
    if (pursue(guess)) waiting.push_back(std::move(guess));
  }
  m_open = std::move(waiting);
}

/// Turns a requirement into a release, then walks down from there until one could be taken. True while it
/// waits for an answer.
bool Foresight::pursue(Guess& guess) {
  Project& project = *guess.project;
  if (guess.requirement != nullptr) {
    if (const State state = m_table.list(project); state != State::ready) return state == State::waiting;
    const bool pinned = guess.requirement->specifiers.has_pin();
    guess.among = matching(project, *std::exchange(guess.requirement, nullptr)) & project.permitted;
    // Only one release of a project is installed, so a second guess is worth a request only if the search
    // may still change its mind.
    const auto likely = m_likely.find(&project);
    const bool agrees = likely != m_likely.end() && guess.among.contains(likely->second);
    if (!agrees && !pinned && m_decided[&project]) return false;
    guess.release = agrees ? likely->second : m_table.best(project, guess.among);
    if (guess.release) m_likely[&project] = *guess.release;
  }
  while (guess.release) {
    const State state = m_table.fetch(project, *guess.release);
    if (state == State::waiting && !guess.spare && guess.rejected == 0)
      m_table.expect(project, *guess.release);
    if (state != State::ready) return state == State::waiting;
    if (!is_hopeless(project, *guess.release)) {
      if (!guess.spare) m_table.expect(project, *guess.release);
      follow(guess, {});
      for (const std::string& extra : guess.extras) follow(guess, extra);
      break;
    }
    if (guess.spare) break;  // The rest of its batch covers the releases below it.
    guess.among.erase(*guess.release);
    guess.release = m_table.best(project, guess.among);
    ++guess.rejected;
    if (!guess.release) break;
    m_likely[&project] = *guess.release;
    // Past the end of the last batch, each further rejection would cost a round trip.
    if (!m_table.candidate(project, *guess.release).asked) {
      expect_more_rejections(project, guess.among, guess.rejected);
    }
  }
  return false;
}

/// Whether it is refused, or needs what the user or the index rules out. Its dependencies' pages are asked
/// for either way: the search wants them, and older releases mostly need the same ones.
bool Foresight::is_hopeless(Project& project, std::size_t release) {
  if (m_table.candidate(project, release).metadata_refusal != Refusal::none) return true;
  if (m_followed.contains({&project, release, {}})) return false;
  bool hopeless = false;
  for (const Requirement* requirement : m_table.dependencies(project, release, {})) {
    Project& needed = m_table.project(requirement->name);
    m_table.list(needed);
    hopeless |= needed.listed() && !m_table.best(needed, matching(needed, *requirement) & needed.permitted);
  }
  return hopeless;
}

/// Guesses at the release's dependencies. A spare is not marked as followed, since it may yet be the guess.
void Foresight::follow(const Guess& guess, const std::string& extra) {
  if (!guess.spare && !m_followed.emplace(guess.project, *guess.release, extra).second) return;
  for (const Requirement* requirement : m_table.dependencies(*guess.project, *guess.release, extra)) {
    if (!guess.spare || requirement->specifiers.has_pin()) expect(*requirement);
  }
}

}  // namespace cumatrix::resolve
