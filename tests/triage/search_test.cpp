#include "triage/search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>

namespace cumatrix::triage {
namespace {

using Predicate = std::function<bool(const Point&)>;

void each_point(const Point& low, const Point& high, const std::function<void(const Point&)>& visit) {
  for (Point point = low;;) {
    visit(point);
    std::size_t i = 0;
    for (; i < point.size() && point[i] == high[i]; ++i) point[i] = low[i];
    if (i == point.size()) return;
    ++point[i];
  }
}

struct FakeLab : Lab {
  Predicate fails;
  Predicate valid = [](const Point&) { return true; };
  Predicate broken = [](const Point&) { return false; };
  int runs = 3;  // The most that confirming the ends takes.
  int limit = 1000;

  /// Like the resolver: what is wished for where that can be, and else the newest.
  std::optional<Point> settle(const Point& low, const Point& high, const Point& wish) override {
    if (valid(wish)) return wish;
    const auto merit = [&](Point point) {
      for (std::size_t i = 0; i < point.size(); ++i) point[i] = point[i] == wish[i] ? 100 : point[i];
      return point;
    };
    std::optional<Point> best;
    each_point(low, high, [&](const Point& point) {
      if (valid(point) && (!best || merit(point) > merit(*best))) best = point;
    });
    return best;
  }

  Trial test(const Point& point) override {
    EXPECT_TRUE(valid(point));
    if (++runs > limit) throw Stopped{};
    return broken(point) ? Trial::untestable : fails(point) ? Trial::fails : Trial::passes;
  }
};

using Releases = std::set<std::pair<std::size_t, std::size_t>>;

std::set<Releases> blamed(const Found& found) {
  std::set<Releases> causes;
  for (const auto& cause : found.causes) {
    Releases releases;
    for (const auto& edge : cause) {
      for (const auto package : edge.packages()) releases.emplace(package, edge.fails[package]);
    }
    causes.insert(releases);
  }
  return causes;
}

/// The failing points that pass once any package goes back by a release.
std::set<Releases> by_exhaustive_search(const Point& bad, const Predicate& fails) {
  std::set<Releases> causes;
  each_point(Point(bad.size()), bad, [&](const Point& point) {
    Releases releases;
    bool least = fails(point);
    for (std::size_t i = 0; i < point.size() && least; ++i) {
      if (point[i] == 0) continue;
      Point before = point;
      --before[i];
      least = !fails(before);
      releases.emplace(i, point[i]);
    }
    if (least) causes.insert(releases);
  });
  return causes;
}

TEST(Search, FindsOneCulpritWithinItsBound) {
  std::mt19937 random(17);
  for (int round = 0; round < 600; ++round) {
    const std::size_t n = 1 + random() % 70, r = 1 + random() % 40, culprit = random() % n,
                      first = 1 + random() % r;
    FakeLab lab;
    lab.fails = [&](const Point& point) { return point[culprit] >= first; };
    const auto found = search(lab, Point(n, r), lab.runs);
    ASSERT_EQ(blamed(found), (std::set<Releases>{{{culprit, first}}})) << round;
    EXPECT_TRUE(found.held_back);
    EXPECT_LE(lab.runs, std::log2(n) + std::log2(r) + 7) << n << " packages, " << r << " releases";
  }
}

TEST(Search, AgreesWithExhaustiveSearchOnSeveralCauses) {
  std::mt19937 random(18);
  for (int round = 0; round < 200; ++round) {
    Point bad(1 + random() % 5);
    for (auto& releases : bad) releases = 1 + random() % 4;
    // Each package has a part in one of two causes, or in none.
    std::vector<Releases> causes(3);
    for (std::size_t i = 0; i < bad.size(); ++i) {
      auto& cause = causes[i == 0 ? 0 : random() % 3];
      cause.emplace(i, 1 + random() % bad[i]);
    }
    causes.pop_back();
    FakeLab lab;
    lab.fails = [&](const Point& point) {
      return std::ranges::any_of(causes, [&](const Releases& cause) {
        return !cause.empty() &&
               std::ranges::all_of(cause, [&](const auto& part) { return point[part.first] >= part.second; });
      });
    };
    const auto found = search(lab, bad, 2);
    ASSERT_EQ(blamed(found), by_exhaustive_search(bad, lab.fails)) << round;
    EXPECT_TRUE(found.held_back);
  }
}

TEST(Search, LeavesNoValidPointBetweenTheEndsOfAnEdge) {
  std::mt19937 random(19);
  for (int round = 0; round < 200; ++round) {
    const Point bad(4, 3);
    const std::size_t user = random() % 4, used = (user + 1 + random() % 3) % 4, culprit = random() % 4,
                      first = 1 + random() % 3;
    const bool in_step = random() % 2 == 0;
    FakeLab lab;
    lab.valid = [&](const Point& p) { return in_step ? p[used] == p[user] : p[used] >= p[user]; };
    lab.fails = [&](const Point& point) { return point[culprit] >= first; };
    Releases expected{{culprit, first}};
    if (in_step && (culprit == user || culprit == used)) expected = {{user, first}, {used, first}};
    const auto found = search(lab, bad, 2);
    ASSERT_EQ(blamed(found), std::set<Releases>{expected}) << round;
    const Edge& edge = found.causes.front().front();
    each_point(edge.passes, edge.fails, [&](const Point& point) {
      EXPECT_EQ(lab.valid(point), point == edge.passes || point == edge.fails) << round;
    });
  }
}

TEST(Search, StepsAroundReleasesThatCannotBeTested) {
  FakeLab lab;
  lab.fails = [](const Point& point) { return point[1] >= 5; };
  lab.broken = [](const Point& point) { return point[1] == 4 || point[1] == 5; };
  const auto edge = search(lab, {8, 8}, 2).causes.at(0).at(0);
  EXPECT_EQ(edge.packages(), std::vector<std::size_t>{1});
  EXPECT_EQ(std::pair(edge.passes[1], edge.fails[1]), (std::pair<std::size_t, std::size_t>(3, 6)));
}

TEST(Search, BlamesNobodyForATestThatFailsEveryOtherTime) {
  for (std::size_t n = 1; n < 20; ++n) {
    for (std::size_t r = 1; r < 10; ++r) {
      FakeLab lab;
      lab.runs = 2;
      lab.fails = [&](const Point&) { return lab.runs % 2 == 1; };
      const auto found = search(lab, Point(n, r), lab.runs);
      EXPECT_EQ(found.end, Found::End::random) << n << " packages, " << r << " releases";
      EXPECT_TRUE(found.causes.empty());
    }
  }
}

TEST(Search, SaysWhatIsLeftWhenItIsStopped) {
  FakeLab lab;
  lab.limit = 5;
  lab.fails = [](const Point& point) { return point[5] > 0; };
  const auto found = search(lab, Point(8, 4), lab.runs);
  EXPECT_EQ(found.end, Found::End::stopped);
  EXPECT_EQ(found.open.packages(), (std::vector<std::size_t>{4, 5}));
}

}  // namespace
}  // namespace cumatrix::triage
