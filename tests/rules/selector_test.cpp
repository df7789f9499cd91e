#include "cumatrix/rules/selector.hpp"

#include <gtest/gtest.h>

#include "cumatrix/rules/facts.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::rules {
namespace {

TEST(Selector, ACapabilityMayBeWrittenWithAPoint) {
  for (const char* hopper :
       {">=9.0", ">= 9", ">=90", ">=sm_90", ">8.9,<10.0", "9.0", "9.*", "==9.0", "!=7.5"}) {
    EXPECT_TRUE(fits(usual_pattern("sm", hopper), "90")) << hopper;
    EXPECT_FALSE(fits(usual_pattern("sm", hopper), "75")) << hopper;
  }
  EXPECT_EQ(usual_pattern("sm", ">=10.3,<12"), ">=103,<120");
  EXPECT_EQ(usual_pattern("sm", "*"), "*");
  EXPECT_EQ(usual_pattern("sm", ""), "");
}

TEST(Patterns, FitByTextGlobOrVersion) {
  const std::vector<std::tuple<const char*, const char*, bool>> cases = {
      {"h100", "H100", true},
      {"3.1", "3.10", false},
      {"3.14", "3.14t", false},
      {"3.14*", "3.14t", true},
      {"13.*", "13.0.2", true},
      {"13.*", "130.1", false},
      {"*", "", false},
      {"", "", true},
      {"", "x", false},
      {"true", "1", true},
      {">=3.9", "3.10", true},
      {">=3.14", "3.14t", true},
      {"<3.14", "3.14t", false},
      {">13.0", "13.0.2", true},
      {"<=13", "13.0.0", true},
      {">=12.8, <13", "12.9.1", true},
      {">=12.8,<13", "13.0", false},
      {">=580", "latest", false},
      {"<580", "latest", false},
      {"<580", "", false},
      {">570.26", "570.124.06", true},
      {"==13", "13.0.0", true},
      {"==3.14", "3.14t", false},
      {"!=wsl", "", true},
      {"!=13.*", "13.1", false},
      {"a,b", "a,b", true},
      {">1", "99999999999999999999", false}};
  for (const auto& [pattern, value, expected] : cases)
    EXPECT_EQ(fits(pattern, value), expected) << pattern << ' ' << value;
}

TEST(Patterns, HaveFaultsWhenNothingCouldFit) {
  EXPECT_EQ(pattern_fault(">=12,<13"), std::nullopt);
  EXPECT_EQ(pattern_fault("=>13"), "'=>13' does not start with <, <=, >, >=, == or !=");
  EXPECT_EQ(pattern_fault(">=13.*"), "'>=13.*' does not compare with a version such as 13.0");
}

TEST(Conditions, NeedOnePatternAndEveryNegation) {
  const auto holds = [](const std::vector<std::string>& patterns, const std::string& value) {
    Condition condition{.key = "GPU"};
    for (const auto& pattern : patterns) condition.patterns.push_back(Template::parse(pattern));
    return condition.holds([&](const std::string&) { return value; });
  };
  EXPECT_TRUE(holds({"l4", "t4"}, "t4"));
  EXPECT_FALSE(holds({"!=l4", "!=t4"}, "t4"));
  EXPECT_TRUE(holds({"!=l4", "!=t4"}, "h100"));
  EXPECT_FALSE(holds({"h*", "!=h100"}, "h100"));
  EXPECT_FALSE(holds({}, "h100"));
}

TEST(Templates, FillNamesAndLeaveTheShellsBraces) {
  const auto filled = [](std::string_view text) {
    return Template::parse(text).render(
        [](const std::string& name) { return name == "v" ? "13.3.1" : "{v}"; });
  };
  EXPECT_EQ(filled("cu{v:major} {v:minor} {v:series}.* {v}{other}"), "cu13 3 13.3.* 13.3.1{v}");
  EXPECT_EQ(filled("{{v}} ${v} ${X:-{v}} ${{v}}"), "{v} ${v} ${X:-13.3.1} ${{v}}");
  const std::string shell = "awk '{print $1}' a.{c,h} {} {1..3} {a..z} {'k': {1: 2}} {";
  EXPECT_EQ(filled(shell), shell);
}

TEST(Cells, NeedNoRulesAndNoCuda) {
  const Cell cell = make_cell(
      {}, {}, {.os = Os::windows, .tier = "gate", .row = {{{"ARCH", "arm64"}, {"PY_VER", "3.15t"}}}});
  EXPECT_EQ(cell.id.substr(0, cell.id.size() - 8), "gate-windows-arm64-py3.15t-");
  EXPECT_EQ(cell.name, "Python 3.15t, win-arm64");
  EXPECT_EQ(cell.steps, (std::vector<Step>{{.id = "test", .suite = true}}));
}

TEST(Cells, HaveIdsThatAreSafeAndIgnoreTheOrderOfKeys) {
  MatrixEntry entry{
      .os = Os::linux, .tier = "../a b", .row = {{{"ARCH", "amd64"}, {"PY_VER", "3.12"}, {"GPU", "a/b"}}}};
  const std::string id = cell_id(entry);
  EXPECT_EQ(id.substr(0, id.size() - 8), "_._a_b-linux-amd64-py3.12-a_b-");
  std::swap(entry.row.keys[0], entry.row.keys[2]);
  EXPECT_EQ(cell_id(entry), id);
  entry.row.env = {{"A", ""}};
  EXPECT_NE(cell_id(entry).substr(0, id.size()), id);
}

}  // namespace
}  // namespace cumatrix::rules
