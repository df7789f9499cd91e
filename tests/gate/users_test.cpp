// Whether a user's pip gets this release, and what the last one's users lose.
#include <gmock/gmock.h>

#include "cumatrix/gate/gate.hpp"
#include "plan/fake_index.hpp"

namespace cumatrix::gate {
namespace {

using plan::FakeRelease;
using plan::kinds_of;
using plan::verdicts_of;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> built_for(const std::vector<std::string>& pythons,
                                   const std::string& platform = "manylinux_2_28_x86_64") {
  std::vector<std::string> tags;
  for (const auto& python : pythons) tags.push_back(fmt::format("cp{0}-cp{0}-{1}", python, platform));
  return tags;
}

class Users : public testing::Test, public plan::FakeRepository {
protected:
  Users() {
    options.releasing = true;
    options.selection.platforms = {"linux-64"};
  }

  Plan decided() { return decide(planner(), asked); }
  std::string first_cell() { return verdicts_of(decided()).at(0); }
  std::string faults() { return kinds_of(decided().problems); }

  gate::Options asked{.pythons = {"3.13"}};
};

TEST_F(Users, WhatIsRequiredMustBeTheNewest) {
  options.requirements = {"core"};
  index.releases = {{"core 0.1"}, {"core 1.3", {"bindings"}}, {"bindings 12.9", {}, built_for({"312"})}};
  const auto problem = decided().cells.at(0).verdict->problems.at(0);
  EXPECT_EQ(problem.cause, "core 0.1 is taken, and not 1.3, the newest: bindings has no wheel for cp313");
  EXPECT_THAT(problem.fixes, testing::Contains("use PY_VER 3.12 (checked: resolves)"));
  options.constraints = {"core<1"};
  EXPECT_EQ(first_cell(), "ready: core 0.1");
}

TEST_F(Users, TheNewestIsFinalUnyankedAndForThisPython) {
  options.requirements = {"app"};
  const auto other = built_for({"314"});
  for (const FakeRelease& newer : {FakeRelease{"app 2.0rc1", {}, other},
                                   {.id = "app 2.0", .tags = other, .yanked = true},
                                   {"app 2.0", {}, other, "Requires-Python: >=3.14\n"}}) {
    index.releases = {{"app 1.0"}, newer};
    EXPECT_EQ(first_cell(), "ready: app 1.0") << newer.id;
  }
  index.releases = {{"app 1.0"}, {"app 2.0", {}, {"sdist"}}};
  EXPECT_EQ(first_cell(), "blocked: not-newest");
}

TEST_F(Users, ADependencyMayFallBackButNotToWhatPipWouldNotTakeOrNobodyWants) {
  build({"app 1.0", {"lib"}});
  const auto with = [&](const std::string& fits, const FakeRelease& newest) {
    index.releases = {{fits}, newest};
    return first_cell();
  };
  const FakeRelease elsewhere{"lib 2.0", {}, built_for({"312"})};
  EXPECT_EQ(with("lib 1.0", elsewhere), "ready: app 1.0, lib 1.0");
  EXPECT_EQ(with("lib 0.0.1", elsewhere), "blocked: placeholder");
  EXPECT_EQ(with("lib 0.0.1", {"other 1.0"}), "ready: app 1.0, lib 0.0.1");
  EXPECT_EQ(with("lib 1.0", {"lib 2.0", {}, {"sdist"}}), "blocked: newer-sdist");
  EXPECT_EQ(with("lib 3.0rc1", elsewhere), "blocked: unasked-prerelease");
  EXPECT_EQ(with("lib 3.0rc1", {"other 1.0"}), "ready: app 1.0, lib 3.0rc1");
  build({"app 1.0", {"lib>=1.0a1"}});
  EXPECT_EQ(with("lib 3.0rc1", elsewhere), "ready: app 1.0, lib 3.0rc1");
}

TEST_F(Users, PipBuildsAPreReleaseOnlyIfASpecifierNamesOne) {
  index.releases = {{"lib 1.0"}, {"lib 2.0rc1", {}, {"sdist"}}};
  build({"app 1.0", {"lib"}});
  EXPECT_EQ(first_cell(), "ready: app 1.0, lib 1.0");
  build({"app 1.0", {"lib>=1.0a1"}});
  EXPECT_EQ(first_cell(), "blocked: newer-sdist");
  index.releases.push_back({"lib 2.0rc2"});
  EXPECT_EQ(first_cell(), "ready: app 1.0, lib 1.0");
}

TEST_F(Users, PipWouldAlsoBuildWhatANewerDependencyNeeds) {
  build({"app 1.0", {"lib"}});
  index.releases = {{"lib 1.0"}, {"lib 2.0", {"part"}}, {"part 1.0", {}, {"sdist"}}};
  EXPECT_EQ(first_cell(), "blocked: newer-sdist");
  index.releases.back() = {"part 1.0", {}, built_for({"312"})};
  EXPECT_EQ(first_cell(), "ready: app 1.0, lib 1.0");
}

TEST_F(Users, AnExtraThatTheReleaseNamesMustBeThereButATiersCellStaysReady) {
  set_pythons({"3.13"});
  rules = "install: {own: {artifact: app}}";
  asked.pythons = {};
  index.releases = {{"lib 1.0"}, {"user 1.0", {"lib[gpu]"}}};
  build({"app 1.0", {"lib[gpu]"}});
  EXPECT_THAT(verdicts_of(decided()), ElementsAre("ready: app 1.0, lib 1.0", "blocked: missing-extra"));
  build({"app 1.0", {"user"}});
  EXPECT_EQ(exit_code_of(decided(), {.final = true}), ExitCode::ok);
}

TEST_F(Users, TheRepositorysOtherPackagesComeFromTheIndexInTheRowsMajor) {
  matrix = "linux: {pr: [{ARCH: amd64, PY_VER: '3.13', CUDA_VER: 12.9.1}]}";
  rules = "install: {own: {artifact: [app, cuda-bindings]}}";
  asked.pythons = {};
  index.releases = {{"cuda-bindings 12.9.11"}, {"cuda-bindings 13.5.1"}};
  build({"app 1.0"});
  EXPECT_EQ(first_cell(), "ready: app 1.0, cuda-bindings 12.9.11");
  EXPECT_EQ(decided().cells.at(0).sources, (KeyValues{{"own", "main"}, {"own/cuda-bindings", "published"}}));
}

TEST_F(Users, ATagHoldsThePackageThatItNamesOrElseAll) {
  build({"my-app 1.7.0"});
  build({"lib 2.0"});
  const auto under = [&](const char* tag) {
    asked.tag = tag;
    return faults();
  };
  for (const char* tag : {"my-app-v1.7.0", "refs/tags/My_App-1.7", "lib/v2.0", "lib@2.0.0"})
    EXPECT_EQ(under(tag), "") << tag;
  for (const char* tag : {"my-app-v1.7.0-rc1", "v1.7.0", "release-2.0"})
    EXPECT_EQ(under(tag), "other-version") << tag;
  EXPECT_THROW(under("main"), InputError);
  EXPECT_THROW(under(""), InputError);
}

TEST_F(Users, ALostPythonIsAnnouncedByDropOrByRequiresPython) {
  index.releases = {{"app 1.0", {}, {"cp311-abi3-manylinux_2_28_x86_64"}}};
  build({"app 2.0", {}, {"cp313-abi3-manylinux_2_28_x86_64"}});
  EXPECT_EQ(decided().problems.at(0).message, "app 2.0 has no wheel for Python 3.11 or 3.12, which 1.0 had");
  asked.dropped = {"3.11"};
  rules = "release: {dropped: {python: '3.12'}}";
  EXPECT_EQ(faults(), "");
  rules = "";
  build({"app 2.0", {}, {"cp313-abi3-manylinux_2_28_x86_64"}, "Requires-Python: >=3.13\n"});
  EXPECT_EQ(faults(), "");
}

TEST_F(Users, LeavingTheStableAbiLosesThePythonsThatItServed) {
  index.releases = {{"app 1.0", {}, {"cp313-abi3-manylinux_2_28_x86_64"}}};
  build({"app 2.0", {}, {"cp313-cp313-manylinux_2_28_x86_64"}});
  EXPECT_TRUE(decided().problems.at(0).message.starts_with("app 2.0 has no wheel for Python 3.14"));
  build({"app 2.0", {}, {"cp313-cp313-manylinux_2_28_x86_64"}, "Requires-Python: <3.14\n"});
  EXPECT_EQ(faults(), "");
}

TEST_F(Users, APythonMayBeLostOnOnePlatform) {
  index.releases = {{"app 1.0", {}, built_for({"312", "313"})},
                    {"app 1.0", {}, built_for({"312", "313"}, "win_amd64")}};
  build({"app 2.0", {}, built_for({"312", "313"})});
  build({"app 2.0", {}, built_for({"313"}, "win_amd64")});
  EXPECT_THAT(decided().problems.at(0).message, HasSubstr("Python 3.12 on win-64"));
}

TEST_F(Users, AGlibcFloorRisesOnlyIfTheOldOneIsDropped) {
  index.releases = {{"app 1.0", {}, built_for({"313"}, "manylinux2014_x86_64")}};
  build({"app 2.0", {}, built_for({"313"})});
  EXPECT_EQ(decided().problems.at(0).message,
            "app 2.0 needs glibc 2.28 on linux-64 (x86_64), where 1.0 needed 2.17");
  rules = "release: {dropped: {glibc: '2.12'}}";
  EXPECT_EQ(faults(), "raised-glibc");
  rules = "release: {dropped: {glibc: '2.17'}}";
  EXPECT_EQ(faults(), "");
  rules = "";
  asked.dropped = {"glibc-2.17"};
  EXPECT_EQ(faults(), "");
}

TEST_F(Users, AWheelThatNoCellTakesIsNamed) {
  build({"app 1.0", {}, built_for({"313", "314"})});
  const auto warnings = decided().warnings;
  ASSERT_EQ(kinds_of(warnings), "untried-wheel");
  EXPECT_EQ(warnings[0].message,
            "no cell takes 1 wheel of app\n  app-1.0-cp314-cp314-manylinux_2_28_x86_64.whl");
  asked.pythons = {"3.13", "3.14"};
  EXPECT_EQ(kinds_of(decided().warnings), "");
}

TEST_F(Users, APinThatExcludesASiblingWarnsUnlessAnotherExtraTakesIt) {
  index.releases = {{"lib 1.0"}};
  build({"lib 2.0"});
  build({"app 1.0", {"lib<2"}});
  EXPECT_THAT(kinds_of(decided().warnings), HasSubstr("excluded-sibling"));
  build({"app 1.0", {"lib<2; extra == 'old'", "lib>=2; extra == 'new'"}});
  EXPECT_THAT(kinds_of(decided().warnings), testing::Not(HasSubstr("excluded-sibling")));
}

}  // namespace
}  // namespace cumatrix::gate
