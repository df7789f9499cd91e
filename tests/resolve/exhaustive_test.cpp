#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "resolve/fake_index.hpp"

namespace cumatrix::resolve {
namespace {

/// A small random index, with cycles, extras, missing packages and unusable releases, and a judge of
/// solutions that shares no code with the solver.
class RandomProblem {
public:
  static constexpr int k_packages = 5;
  static constexpr int k_versions = 4;
  using Choice = std::vector<int>;  ///< Each package's version; 0 leaves it out.

  explicit RandomProblem(unsigned seed) : m_random(seed) {
    for (int package = 0; package < k_packages; ++package) {
      for (int version = 1; version <= k_versions; ++version) {
        if (below(8) != 0) add_release(package, version);
      }
    }
    for (int count = 1 + below(3); count > 0; --count) m_roots.push_back(random_need());
    if (below(3) == 0) m_constraints.push_back(random_need());
    for (const Need& root : m_roots) request.roots.push_back({Requirement::parse(root.text()), "root"});
    for (const Need& one : m_constraints)
      request.constraints.push_back({Requirement::parse(one.text()), "constraint"});
    request.prefer = below(4) == 0 ? Prefer::oldest : Prefer::newest;
  }

  int below(unsigned bound) { return static_cast<int>(m_random() % bound); }

  /// Whether the choice meets every requirement and holds nothing else.
  bool accepts(const Choice& choice) const {
    std::vector<Need> open = m_roots;
    std::vector<int> seen(k_packages);
    while (!open.empty()) {
      const Need need = open.back();
      open.pop_back();
      const auto release = m_usable.find({need.package, choice[need.package]});
      if (release == m_usable.end() || !need.allows(choice[need.package])) return false;
      const int fresh = (need.wants_extra ? 3 : 1) & ~seen[need.package];
      seen[need.package] |= fresh;
      for (const Need& next : release->second) {
        if ((fresh & (next.under_extra ? 2 : 1)) != 0) open.push_back(next);
      }
    }
    for (const Need& need : m_constraints) {
      if (choice[need.package] != 0 && !need.allows(choice[need.package])) return false;
    }
    return std::equal(seen.begin(), seen.end(), choice.begin(),
                      [](int a, int b) { return (a == 0) == (b == 0); });
  }

  bool has_solution(Choice choice = Choice(k_packages)) const {
    while (!accepts(choice)) {
      auto digit = choice.begin();
      for (; digit != choice.end() && *digit == k_versions; ++digit) *digit = 0;
      if (digit == choice.end()) return false;
      ++*digit;
    }
    return true;
  }

  std::vector<FakeRelease> releases;
  Request request = requiring({});

private:
  struct Need {
    int package, lowest, highest, hole;
    bool wants_extra, under_extra = false;

    bool allows(int version) const { return version >= lowest && version <= highest && version != hole; }
    std::string text() const {
      const std::string range =
          lowest == highest ? fmt::format("=={}", lowest) : fmt::format(">={},<={}", lowest, highest);
      return fmt::format("p{}{}{},!={}{}", package, wants_extra ? "[x]" : "", range, hole,
                         under_extra ? "; extra == 'x'" : "");
    }
  };

  Need random_need() {
    const int lowest = below(2) == 0 ? 1 : 1 + below(k_versions);
    return {below(k_packages), lowest, lowest + below(k_versions + 2), below(4 * k_versions), below(4) == 0};
  }

  void add_release(int package, int version) {
    FakeRelease release{.id = fmt::format("p{} {}", package, version)};
    std::vector<Need> needs;
    for (int count = below(4); count > 0; --count) {
      needs.push_back(random_need());
      needs.back().under_extra = below(4) == 0;
      release.needs.push_back(needs.back().text());
    }
    switch (below(14)) {
      case 0: release.tags = {"py3-none-win_amd64"}; break;
      case 1: release.headers = "Requires-Python: <3\n"; break;
      default: m_usable[{package, version}] = needs;
    }
    releases.push_back(release);
  }

  std::mt19937 m_random;
  std::map<std::pair<int, int>, std::vector<Need>> m_usable;
  std::vector<Need> m_roots;
  std::vector<Need> m_constraints;
};

unsigned problem_count() {
  const char* count = std::getenv("CUMATRIX_RANDOM_CASES");
  return count == nullptr ? 600 : static_cast<unsigned>(std::stoul(count));
}

TEST(RandomIndexes, TheSolverAgreesWithExhaustiveSearch) {
  unsigned solved = 0;
  for (unsigned seed = 0; seed < problem_count(); ++seed) {
    const RandomProblem problem(seed);
    FakeIndex index(problem.releases);
    Solver solver(problem.request, index);
    if (const auto* solution = std::get_if<Solution>(&index.finish(solver))) {
      RandomProblem::Choice choice(RandomProblem::k_packages);
      for (const Resolved& package : solution->packages)
        choice[package.name[1] - '0'] = static_cast<int>(package.version.at(0));
      ASSERT_TRUE(problem.accepts(choice)) << "seed " << seed;
      ++solved;
    } else {
      ASSERT_FALSE(problem.has_solution()) << "seed " << seed;
      const auto& conflict = std::get<Conflict>(solver.advance());
      ASSERT_TRUE(conflict.lines.size() > 1 && conflict.lines[0].starts_with("root asks for"))
          << "seed " << seed;
    }
  }
  EXPECT_GT(solved, problem_count() / 4);
  EXPECT_LT(solved, problem_count() * 3 / 4);
}

TEST(RandomIndexes, DelaysChangeNothingAndFaultsGiveTheSameOrAFailure) {
  for (unsigned seed = 0; seed < problem_count(); ++seed) {
    RandomProblem problem(seed);
    FakeIndex prompt(problem.releases);
    prompt.delay = [](const std::string&) { return 0; };
    const std::string clean = solve(prompt, problem.request);

    FakeIndex slow(problem.releases);
    slow.delay = [&](const std::string&) { return problem.below(5); };
    const std::string broken =
        problem.releases[problem.below(static_cast<unsigned>(problem.releases.size()))].id;
    slow.failing = {seed % 4 == 0 ? broken.substr(0, 2) : broken};
    const std::string outcome = solve(slow, problem.request);
    if (std::count(prompt.rounds[0].begin(), prompt.rounds[0].end(), *slow.failing.begin()) == 0) {
      ASSERT_EQ(outcome, clean) << "seed " << seed;
    } else {
      ASSERT_TRUE(outcome.starts_with("failure: ")) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace cumatrix::resolve
