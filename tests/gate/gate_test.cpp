#include "cumatrix/gate/gate.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "plan/fake_index.hpp"

namespace cumatrix::gate {
namespace {

using plan::kinds_of;
using plan::verdicts_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* k_linux = "cp313-cp313-manylinux_2_28_x86_64";
constexpr const char* k_windows = "cp313-cp313-win_amd64";

class Gate : public testing::Test, public plan::FakeRepository {
protected:
  Gate() {
    options.releasing = true;
    options.selection.platforms = {"linux-64"};
  }

  Plan decided() { return decide(planner(), asked); }

  gate::Options asked{.pythons = {"3.13"}};
};

TEST_F(Gate, NeedsNoFilesAndTrustsNoCachedPage) {
  options.requirements = {"lib"};
  asked.pythons = {"3.13", "3.14"};
  index.cached = {{"lib 1.0"}};
  index.releases = {{"lib 2.0", {}, {k_linux}}};
  EXPECT_THAT(verdicts_of(decided()), ElementsAre("ready: lib 2.0", "blocked: no-wheel"));
}

TEST_F(Gate, TriesEachExtraThatIsNotSkipped) {
  build({.id = "app 1.0", .needs = {"lib; extra == 'gpu'"}, .headers = "Provides-Extra: gpu\n"});
  EXPECT_THAT(verdicts_of(decided()), ElementsAre("ready: app 1.0", "blocked: no-package"));
  asked.skipped_extras = {"g*"};
  EXPECT_THAT(verdicts_of(decided()), ElementsAre("ready: app 1.0"));
}

TEST_F(Gate, ItsOwnCellsStayItsOwnInAStoredPlan) {
  matrix = "linux: {gate: [{ARCH: amd64, PY_VER: '3.13', CUDA_VER: 13.0.2}]}";
  rules = "install: {own: {artifact: app}}\nsteps: [{id: test, install: own, run: pytest}]\n";
  asked.pythons = {};
  build({"app 1.0"});
  const auto plan = decided();
  for (const auto& each : {plan, plan_from_json(plan_to_json(plan), "plan.json")}) {
    ASSERT_EQ(each.cells.size(), 2U);
    EXPECT_EQ(each.cells[0].entry.kind, CellKind::matrix);
    EXPECT_EQ(each.cells[1].entry.kind, CellKind::gate);
  }
}

TEST_F(Gate, AFixForItsOwnCellNamesTheOption) {
  build({"app 1.0", {"lib"}});
  index.releases = {{"lib 1.0", {}, {"cp313-cp313-manylinux_2_34_x86_64"}}};
  EXPECT_THAT(decided().cells.at(0).verdict->problems.at(0).fixes,
              testing::Contains("use --glibc 2.34 (checked: resolves)"));
}

TEST_F(Gate, ALostPlatformOrPythonBlocksUntilItIsAnnounced) {
  build({"app 2.0", {}, {k_linux}});
  index.releases = {{"app 1.0", {}, {k_linux, k_windows, "cp312-cp312-manylinux_2_28_x86_64"}}};
  const auto plan = decided();
  EXPECT_EQ(kinds_of(plan.problems), "lost-platform, lost-python");
  asked.dropped = {"win-64", "3.12"};
  EXPECT_EQ(exit_code_of(decided(), {.final = true}), ExitCode::ok);
}

TEST_F(Gate, AnAcceptanceReachesTheReleaseForItsPackageAlone) {
  build({"app 2.0", {}, {k_linux}});
  index.releases = {{"app 1.0", {}, {k_linux, k_windows}}};
  rules = "accept: [{check: lost-platform, package: other, reason: by design}]";
  EXPECT_EQ(kinds_of(decided().problems), "lost-platform");
  rules = "accept: [{check: lost-platform, package: app, reason: by design}]";
  EXPECT_EQ(kinds_of(decided().problems), "");
}

TEST_F(Gate, AReleaseHasOneVersionAndReplacesNoFile) {
  build({"app 1.0"});
  index.releases = {{"app 1.0"}};
  EXPECT_EQ(kinds_of(decided().problems), "different-file");
  index.releases = {};
  build({"app 2.0"});
  EXPECT_EQ(kinds_of(decided().problems), "several-versions");
}

TEST_F(Gate, APageThatFailsIsNeitherGoNorNo) {
  build({"app 1.0"});
  index.failing = {"app"};
  const auto plan = decided();
  EXPECT_EQ(kinds_of(plan.unknowns), "index-failure");
  EXPECT_EQ(exit_code_of(plan, {.final = true}), ExitCode::unknown);
}

TEST_F(Gate, PublishedMeansListedServedAndNotYanked) {
  asked.published = true;
  index.hashes = build({"app 1.0"});
  EXPECT_EQ(kinds_of(decided().problems), "not-published");
  index.releases = {{.id = "app 1.0", .yanked = true}};
  EXPECT_EQ(kinds_of(decided().problems), "not-published");
  index.releases = {{"app 1.0"}};
  EXPECT_EQ(kinds_of(decided().problems), "");
  index.unserved = {"app-1.0-py3-none-any.whl"};
  EXPECT_EQ(kinds_of(decided().problems), "not-published");
}

TEST_F(Gate, UploadsFollowNeedsAlsoByWayOfTheIndex) {
  build({"app 1.0", {"bridge"}});
  build({"base 1.0"});
  build({"tool 1.0"});
  index.releases = {{"bridge 1.0", {"base"}}};
  EXPECT_THAT(decided().upload_order, ElementsAre(ElementsAre("base", "tool"), ElementsAre("app")));
}

TEST_F(Gate, WaitsForTheIndexButNotForWhatCannotMend) {
  std::vector<std::string> said;
  int rounds = 0;
  asked.patience = std::chrono::seconds(30);
  asked.on_waiting = [&](const std::string& text) { said.push_back(text); };
  index.on_expire = [&] {
    if (++rounds == 3) index.releases = {{"lib 1.0"}};
  };
  build({"app 1.0", {"lib"}});
  EXPECT_THAT(verdicts_of(decided()), ElementsAre("ready: app 1.0, lib 1.0"));
  EXPECT_THAT(said, ElementsAre(HasSubstr("lib")));
  build({"app 2.0"});
  EXPECT_EQ(kinds_of(decided().problems), "several-versions");
  EXPECT_EQ(rounds, 4);
}

TEST_F(Gate, RefusesAnOptionThatBearsOnNoCell) {
  const auto refuses = [&](const std::string& option) {
    EXPECT_THAT([&] { decided(); },
                ThrowsMessage<InputError>(HasSubstr(option + ": error: it has no effect")));
  };
  options.requirements = {"lib"};
  asked.dropped = {"win-64"};
  refuses("--drop");
  asked = {.pythons = {"3.13"}, .skipped_extras = {"dev"}};
  refuses("--skip-extra");
  asked = {.pythons = {"3.13"}, .glibc = "2.17"};
  options.selection.platforms = {"win-64"};
  refuses("--glibc");
  build({"app 1.0"});
  asked = {.published = true};
  refuses("--require");
  asked = {.pythons = {"3.13"}, .tag = "v1.0"};
  options.wheels = {};
  refuses("--tag");
}

}  // namespace
}  // namespace cumatrix::gate
