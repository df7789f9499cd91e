#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cumatrix/plan/changes.hpp"
#include "plan/fake_index.hpp"

namespace cumatrix::plan {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

class Planning : public testing::Test, public FakeRepository {
protected:
  Planning() {
    set_pythons({"3.13"});
    rules = "install: {all: {require: app}}\nsteps: [{id: test, install: all, run: pytest}]\n";
  }

  std::vector<std::string> verdicts() { return verdicts_of(planner().plan()); }
};

TEST_F(Planning, AListAsksNoIndex) {
  set_pythons({"3.12", "3.13"});
  options.selection.where = {"PY_VER=3.13"};
  auto listed = planner().list();
  ASSERT_EQ(listed.cells.size(), 1U);
  EXPECT_TRUE(listed.partial);
  EXPECT_FALSE(listed.cells[0].verdict);
  EXPECT_THAT(index.asked, IsEmpty());
  planner().widen(listed, [](const Cell&) { return true; });
  ASSERT_EQ(listed.cells.size(), 2U);
  EXPECT_EQ(listed.cells[1].target.python.to_string(), "3.12");
}

TEST_F(Planning, EachCellIsResolvedForItsOwnTarget) {
  set_pythons({"3.12", "3.13"});
  index.releases = {{"app 1.0", {"lib; python_version < '3.13'"}}, {"lib 1.0"}, {"lib 2.0"}};
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 1.0, lib 2.0", "ready: app 1.0"));
}

TEST_F(Planning, NotThereIsBlockedAndNoAnswerIsUnknown) {
  const auto absent = planner().plan();
  EXPECT_THAT(verdicts_of(absent), ElementsAre("blocked: no-package"));
  EXPECT_EQ(exit_code_of(absent, {}), ExitCode::no);
  index.expire();
  index.failing = {"app"};
  const auto failed = planner().plan();
  EXPECT_THAT(verdicts_of(failed), ElementsAre("unknown: index-failure"));
  EXPECT_EQ(exit_code_of(failed, {}), ExitCode::unknown);
}

TEST_F(Planning, ADefiniteNoOutranksAPageThatFailed) {
  index.releases = {{"app 1.0", {"flaky", "absent"}}};
  index.failing = {"flaky"};
  EXPECT_THAT(verdicts(), ElementsAre("blocked: no-package"));
}

TEST_F(Planning, ACachedPageMayPassACellButNeverBlockIt) {
  index.cached = {{"app 1.0"}};
  index.releases = {{"app 1.0"}, {"app 2.0"}};
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 1.0"));
  options.constraints = {"app>=2"};
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 2.0"));
}

TEST_F(Planning, AFixIsOfferedOnlyIfItResolves) {
  set_pythons({"3.14"});
  index.releases = {
      {"app 1.0", {"lib"}, {"cp312-cp312-manylinux_2_28_x86_64", "cp313-cp313-manylinux_2_28_x86_64"}},
      {"lib 1.0", {}, {"cp312-cp312-manylinux_2_28_x86_64"}}};
  const auto plan = planner().plan();
  ASSERT_THAT(verdicts_of(plan), ElementsAre("blocked: no-wheel"));
  const auto& fixes = plan.cells[0].verdict->problems[0].fixes;
  EXPECT_THAT(fixes, Contains("use PY_VER 3.12 (checked: resolves)"));
  EXPECT_THAT(fixes, testing::Not(Contains(testing::HasSubstr("PY_VER 3.13"))));
}

TEST_F(Planning, TheOptionsReachEveryCell) {
  index.releases = {{"app 1.0"}, {"app 2.0"}, {"app 3.0rc1"}, {"tool 1.0"}};
  options.requirements = {"tool"};
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 2.0, tool 1.0"));
  options.prereleases = true;
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 3.0rc1, tool 1.0"));
  options.strategy = Strategy::oldest;
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 1.0, tool 1.0"));
  options.requirements = {"tool >"};
  EXPECT_THROW(verdicts(), InputError);
}

TEST_F(Planning, AnArtifactIsPendingUntilItIsBuiltAndNeverComesFromTheIndex) {
  rules = "install: {own: {artifact: app}}\nsteps: [{id: test, install: own, run: pytest}]\n";
  index.releases = {{"app 9.0"}, {"lib 1.0"}};
  EXPECT_TRUE(planner().plan().cells[0].is(Status::pending));
  build({"app 1.0", {"lib"}});
  EXPECT_THAT(verdicts(), ElementsAre("ready: app 1.0, lib 1.0"));
}

TEST_F(Planning, AWaiverHoldsThroughItsLastDay) {
  rules += "waive: [{when: {PY_VER: '3.13'}, reason: not out yet, until: 2027-01-15}]\n";
  EXPECT_EQ(exit_code_of(planner().plan(), {}), ExitCode::ok);
  index.date += std::chrono::days(1);
  EXPECT_EQ(exit_code_of(planner().plan(), {}), ExitCode::no);
}

TEST_F(Planning, ChangedPathsLeaveOutWhatTheyCannotAffect) {
  rules += "changes: {ignore: ['*.md']}\n";
  const auto after = [&](const std::string& path) {
    const auto& made = planner();
    auto listed = made.list();
    keep_affected(made.project(), {path}, nullptr, listed);
    return std::pair(listed.cells.size(), listed.left_out.size());
  };
  EXPECT_THAT(after("README.md"), testing::Pair(0U, 1U));
  EXPECT_THAT(after("setup.py"), testing::Pair(1U, 0U));
}

}  // namespace
}  // namespace cumatrix::plan
