#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "resolve/fake_index.hpp"

namespace cumatrix::resolve {
namespace {

std::vector<std::string> questions_by_round(const FakeIndex& index) {
  std::vector<std::string> rounds;
  for (const std::vector<std::string>& round : index.rounds) rounds.push_back(join(round, ", "));
  rounds.pop_back();
  return rounds;
}

TEST(Waiting, EachLevelOfTheTreeTakesTwoRoundTrips) {
  FakeIndex index({{"a 1", {"c==1", "d"}},
                   {"b 1", {"e[x]"}},
                   {"c 1"},
                   {"c 2"},
                   {"d 1", {"c"}},
                   {.id = "e 1", .needs = {"f; extra == 'x'"}, .headers = "Provides-Extra: x\n"},
                   {"f 1"}});
  EXPECT_EQ(solve(index, requiring({"a", "b"})), "a 1, b 1, c 1, d 1, e 1, f 1");
  EXPECT_THAT(questions_by_round(index),
              testing::ElementsAre("a, b", "a 1, b 1", "c, d, e", "c 1, d 1, e 1", "f", "f 1"));
}

TEST(Waiting, BacktrackingAsksInGrowingBatches) {
  std::vector<FakeRelease> releases = {{"pin 1", {"core==1"}}};
  for (int version = 1; version <= 200; ++version) {
    releases.push_back({fmt::format("vision {}", version), {fmt::format("core=={}", version)}});
    releases.push_back({fmt::format("core {}", version)});
  }
  for (const std::string root : {"core==1", "pin"}) {
    FakeIndex index(releases);
    EXPECT_THAT(solve(index, requiring({root, "vision"})), testing::EndsWith("vision 1"));
    EXPECT_LE(index.rounds.size(), 20U) << root;
  }
}

TEST(Waiting, PackagesThatBacktrackInStepAreBothAskedAhead) {
  std::vector<FakeRelease> releases = {{"old 1", {"url<2"}}, {"url 1"}, {"url 2"}};
  for (int version = 1; version <= 200; ++version) {
    releases.push_back({fmt::format("boto {}", version), {fmt::format("core>={}", version)}});
    releases.push_back({fmt::format("core {}", version), {version == 1 ? "url" : "url>=2"}});
  }
  FakeIndex index(releases);
  EXPECT_EQ(solve(index, requiring({"boto", "old"})), "boto 1, core 1, old 1, url 1");
  EXPECT_LE(index.rounds.size(), 35U);
}

TEST(Waiting, AFailureNeverSettlesOnAnOlderVersion) {
  const std::vector<FakeRelease> releases = {{"app 1"}, {"app 2", {"lib"}}, {"lib 1"}};
  FakeIndex page(releases);
  page.failing = {"lib"};
  EXPECT_EQ(solve(page, requiring({"app"})), "failure: no page of lib");
  FakeIndex file(releases);
  file.failing = {"app 2"};
  EXPECT_EQ(solve(file, requiring({"app"})), "failure: no metadata of app 2");
}

TEST(Waiting, AFailedGuessDoesNotMatter) {
  FakeIndex index({{"a 1", {"b==1"}}, {"b 1"}, {"b 2"}});
  index.failing = {"b 2"};
  EXPECT_EQ(solve(index, requiring({"a", "b"})), "a 1, b 1");
  EXPECT_THAT(index.rounds[1], testing::Contains("b 2"));
}

TEST(Waiting, NothingIsGuessedWhileTheAnswersAreAtHand) {
  FakeIndex index({{"a 1", {"b==1"}}, {"b 1"}, {"b 2"}});
  index.delay = [](const std::string&) { return 0; };
  solve(index, requiring({"a", "b"}));
  EXPECT_THAT(index.rounds, testing::ElementsAre(testing::ElementsAre("a", "b", "a 1", "b 1")));
}

TEST(Waiting, TheStepLimitIsAFailureAndNoConflict) {
  Request request = requiring({"a"});
  request.step_limit = 2;
  EXPECT_EQ(solve({{"a 1"}, {"a 2", {"gone"}}, {"a 3", {"gone"}}, {"a 4", {"gone"}}}, request),
            "failure: gave up after 2 steps of the search; narrower requirements shorten it");
}

}  // namespace
}  // namespace cumatrix::resolve
