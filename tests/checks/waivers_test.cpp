#include "cumatrix/checks/waivers.hpp"

#include <gmock/gmock.h>

#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Date k_today = *parse_date("2027-01-10");

Exemption waiver(std::string kind, std::string package = "", const char* until = "2027-01-10") {
  return {.subject = std::move(kind),
          .reason = "why",
          .until = *parse_date(until),
          .package = std::move(package)};
}

Finding about(Kind kind, const std::string& package = "numpy") {
  return finding(kind, "bad " + package, "mend it", {package});
}

Cell waived(const std::vector<Finding>& findings, std::vector<Exemption> waivers) {
  Findings found;
  for (const auto& one : findings) found.add(one);
  std::vector<Cell> cells{{.waivers = std::move(waivers),
                           .verdict = Verdict{.status = status_with(found.problems, false),
                                              .problems = found.problems,
                                              .warnings = found.warnings}}};
  apply_waivers(cells, k_today);
  return cells.front();
}

std::string outcome(const std::vector<Finding>& findings, std::vector<Exemption> waivers) {
  const auto verdict = *waived(findings, std::move(waivers)).verdict;
  std::string text(verdict.waived ? "waived" : to_string(verdict.status));
  for (const auto& problem : verdict.problems) text += " !" + problem.kind;
  for (const auto& warning : verdict.warnings) text += " ?" + warning.kind;
  return text;
}

}  // namespace

TEST(Kinds, EachRowIsFoundByItsNameAndItsKind) {
  for (const auto& row : kinds()) EXPECT_EQ(find_kind(finding(row.kind, "x").kind), &row) << row.name;
  EXPECT_EQ(finding(Kind::no_wheel, "one\n  two").kind, "no-wheel");
  EXPECT_EQ(finding(Kind::no_wheel, "one\n  two").cause, "one");
}

TEST(Kinds, OneFromAnotherVersionBlocks) {
  EXPECT_EQ(outcome({{.kind = "from-later"}}, {}), "blocked !from-later");
  EXPECT_EQ(outcome({{.kind = "from-later"}}, {waiver("from-*")}), "waived !from-later");
}

TEST(Waivers, ACellRunsOnlyIfItCanAndTheKindIsNamed) {
  EXPECT_EQ(outcome({about(Kind::mixed_cuda)}, {waiver("mixed-cuda")}), "ready ?mixed-cuda");
  EXPECT_EQ(outcome({about(Kind::mixed_cuda)}, {waiver("")}), "waived !mixed-cuda");
  EXPECT_EQ(outcome({about(Kind::no_wheel)}, {waiver("no-wheel")}), "waived !no-wheel");
  EXPECT_EQ(outcome({about(Kind::no_wheel), about(Kind::no_steps)}, {waiver("no-wheel")}),
            "blocked !no-wheel !no-steps");
  EXPECT_EQ(outcome({about(Kind::unknown_gpu)}, {waiver("unknown-*")}), "ready");
}

TEST(Waivers, APackageNarrowsThem) {
  EXPECT_EQ(outcome({about(Kind::no_wheel)}, {waiver("", "num*")}), "waived !no-wheel");
  EXPECT_EQ(outcome({about(Kind::no_wheel, "app")}, {waiver("", "numpy")}), "blocked !no-wheel");
  EXPECT_EQ(outcome({finding(Kind::no_steps, "idle")}, {waiver("", "*")}), "blocked !no-steps");
}

TEST(Waivers, NoneCoversADoubt) {
  EXPECT_EQ(outcome({about(Kind::index_failure)}, {waiver("")}), "unknown !index-failure");
  EXPECT_EQ(outcome({about(Kind::unsupported_gpu), about(Kind::index_failure)}, {waiver("*")}),
            "unknown !index-failure ?unsupported-gpu");
}

TEST(Waivers, EndAndAreNotLeftLying) {
  EXPECT_EQ(outcome({about(Kind::no_wheel)}, {waiver("", "", "2027-01-09")}),
            "blocked !no-wheel !expired-waiver");
  EXPECT_EQ(outcome({about(Kind::unknown_gpu)}, {waiver("unknown-gpu", "", "2027-01-09")}),
            "ready ?unknown-gpu ?expired-waiver");
  EXPECT_EQ(outcome({}, {waiver("no-wheel")}), "ready ?unneeded-waiver");
}

TEST(Acceptances, LeaveANoteAndNoWarning) {
  const auto accept = parse_acceptance("Toolkit-Series:Cuda_Toolkit");
  const auto series = about(Kind::toolkit_series, "cuda-toolkit");
  EXPECT_EQ(outcome({series}, {accept}), "ready");
  EXPECT_EQ(outcome({}, {accept}), "ready");
  EXPECT_EQ(outcome({about(Kind::toolkit_series)}, {accept}), "blocked !toolkit-series");
  EXPECT_EQ(outcome({about(Kind::no_wheel)}, {parse_acceptance("no-wheel")}), "waived !no-wheel");
  EXPECT_THAT(waived({series}, {accept}).notes,
              ElementsAre("bad cuda-toolkit; accepted: given on the command line"));
  EXPECT_TRUE(runs_in_spite_of({.waivers = {accept}}, series, k_today));
}

TEST(Acceptances, ReachTheReleaseButNotItsDamage) {
  Plan plan{.problems = {about(Kind::lost_platform), about(Kind::damaged_wheel)},
            .warnings = {about(Kind::lost_python)}};
  const Plan before = plan;
  apply_acceptances(plan, {waiver("*")});
  EXPECT_EQ(plan, before);
  apply_acceptances(plan, {parse_acceptance("*")});
  EXPECT_THAT(plan.problems, ElementsAre(about(Kind::damaged_wheel)));
  ASSERT_EQ(plan.warnings.size(), 1U);
  EXPECT_EQ(plan.warnings[0].message, "bad numpy\n  accepted: given on the command line");
}

TEST(Acceptances, ABadOptionIsRefused) {
  for (const auto* text :
       {"", "no-weel", "no-wheel:", ":numpy", "no-wheel:a:b", "no-wheel:a>1", "index-failure"})
    EXPECT_THROW(parse_acceptance(text), InputError) << text;
}

TEST(WaysOut, AreTheFixThenWaiveThenAccept) {
  EXPECT_THAT(
      with_ways_out(about(Kind::no_wheel), false).fixes,
      ElementsAre(
          "mend it",
          "`waive` it until a date, or `accept` it if it is by design (check: no-wheel, package: numpy)"));
  EXPECT_THAT(with_ways_out(about(Kind::no_wheel), true).fixes,
              ElementsAre("mend it", "if it is by design, --accept no-wheel:numpy"));
  EXPECT_THAT(with_ways_out(finding(Kind::index_failure, "down"), false).fixes, IsEmpty());
}

}  // namespace cumatrix::checks
