#include "report/results/skips.hpp"

#include <gmock/gmock.h>

namespace cumatrix::report {
namespace {

TEST(SkippedTests, AreGroupedByReasonWithTheCommonestFirst) {
  std::string long_reason = "needs";
  for (int i = 0; i < 13; ++i) long_reason += " feature";
  const Document document{.headline = "Passed",
                          .appendix = {skipped_table({{"t::a", 1, ""},
                                                      {"t::b[1]", 1, "no <GL>"},
                                                      {"t::b[2]", 1, "no <GL>\nat line 3"},
                                                      {"t::c", 1, "no <GL>"},
                                                      {"t::d[1]", 1, "no <GL>"},
                                                      {"t::d[2]", 1, "no <GL>"},
                                                      {"t::e[1]", 1, long_reason}})}};
  EXPECT_EQ(to_terminal(document, false), R"(Tests skipped in every cell that has them
  tests  why
  5      no <GL>
           t::b[...] (2 cases)
           and 3 more
  1      (no reason given)
           t::a
  1      needs feature feature feature feature feature feature feature feature feature feature
             feature feature feature
           t::e[1]

Passed
)");
  EXPECT_THAT(to_markdown(document),
              testing::HasSubstr(
                  R"(| 5 | no \<GL\><br><sub>t::b\[...\] (2 cases)</sub><br><sub>and 3 more</sub> |)"));
}

TEST(SkippedTests, ShareALineIfManyReasonsDifferOnlyInNumbers) {
  std::vector<NeverRun> tests = {{"t::a", 1, "needs sm_90"}, {"t::b", 1, "needs sm_100"}};
  for (int size = 10; size < 50; ++size)
    tests.push_back({"t::c[" + std::to_string(size) + ']', 1, "needs " + std::to_string(size) + " GiB"});
  std::vector<std::string> lines;
  for (const auto& line : skipped_table(tests).lines) lines.push_back(line.values[0] + ' ' + line.values[1]);
  EXPECT_THAT(lines, testing::ElementsAre("40 needs 10 GiB (or with other numbers)", "1 needs sm_90",
                                          "1 needs sm_100"));
}

TEST(Terminal, KeepsATestsIdWhole) {
  const auto id = "t.py::test_" + std::string(80, 'a') + "[shape=(2, 3)-axes=[0, 1]-in place]";
  const Document document{.notes = {{.label = "failed", .title = "a cell", .body = {id + " failed: no"}}}};
  EXPECT_THAT(to_terminal(document, false), testing::HasSubstr("\n  " + id + "\n      failed: no\n"));
}

}  // namespace
}  // namespace cumatrix::report
