// Cells that resolve, but not to what was meant.
#include <gmock/gmock.h>

#include "plan/fake_index.hpp"

namespace cumatrix::plan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Remarks : public testing::Test, public FakeRepository {
protected:
  Remarks() { set_pythons({"3.13"}); }

  Verdict verdict() {
    index.expire();
    return *planner().plan().cells.at(0).verdict;
  }
  /// "problems / warnings".
  std::string kinds() {
    const auto said = verdict();
    return kinds_of(said.problems) + " / " + kinds_of(said.warnings);
  }
};

TEST_F(Remarks, AMissingExtraBlocksOnlyIfTheRulesNameIt) {
  index.releases = {{"lib 1.0"}, {"user 1.0", {"lib[gpu]"}}};
  rules = "install: {all: {require: 'lib[gpu]'}}";
  EXPECT_EQ(kinds(), "missing-extra / ");
  rules = "install: {all: {require: [lib, user]}}";
  EXPECT_EQ(kinds(), " / missing-extra");
}

TEST_F(Remarks, ALaterStepMayNotBreakAWheelUnderTest) {
  index.releases = {{"numpy 1.26"}, {"numpy 2.3"}, {"lib 1.0", {"numpy>=2"}}};
  build({.id = "app 1.0", .needs = {"numpy>=2; extra == 'fast'"}, .headers = "Provides-Extra: fast\n"});
  const auto after = [&](const std::string& first) {
    rules = "install: {own: {artifact: " + first + "}, old: {require: 'numpy<2'}}\n" +
            "steps: [{id: one, install: own, run: pytest}, {id: two, install: old, run: pytest}]";
    return kinds();
  };
  EXPECT_EQ(after("app"), " / ");
  EXPECT_EQ(after("'app[fast]'"), "broken-requirement / ");
  EXPECT_EQ(after("app, require: lib"), " / broken-requirement");
}

TEST_F(Remarks, AnOlderBuildIsTakenOnlyIfTheRulesChooseIt) {
  rules = "install: {own: {artifact: app}}\n";
  build({"app 1.0"});
  build({"app 1.1.dev3"});
  EXPECT_THAT(verdicts_of(planner().plan()), ElementsAre("ready: app 1.1.dev3"));
  build({"app 1.2", {}, {"cp312-cp312-manylinux_2_28_x86_64"}});
  EXPECT_EQ(verdict().problems.at(0).message,
            "the wheel folder of main has app 1.2, but this cell would test the older 1.0\n"
            "  1.2: has no wheel for cp313 on manylinux_2_28_x86_64");
  rules += "constraints: ['app==1.0']";
  EXPECT_THAT(verdicts_of(planner().plan()), ElementsAre("ready: app 1.0"));
}

TEST_F(Remarks, ANewerSdistIsNamedUnlessPipWouldPassItOverToo) {
  rules = "install: {all: {require: lib}}";
  index.releases = {{"lib 1.0"}, {"lib 2.0", {}, {"sdist"}}};
  EXPECT_THAT(verdict().warnings.at(0).message, HasSubstr("lib 1.0 is taken because 2.0 has only an sdist"));
  index.releases[1].yanked = true;
  EXPECT_EQ(kinds(), " / ");
  index.releases[1] = {"lib 2.0rc1", {}, {"sdist"}};
  EXPECT_EQ(kinds(), " / ");
}

}  // namespace
}  // namespace cumatrix::plan
