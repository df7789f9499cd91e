#include <gmock/gmock.h>

#include <string>

#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/github/publish.hpp"

namespace cumatrix::github {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

TEST(Defuse, BreaksEveryFormOfCommand) {
  EXPECT_EQ(defuse("::error::a\n \t::debug::b\r::notice::c"), ": :error::a\n \t: :debug::b\r: :notice::c");
  EXPECT_EQ(defuse("\xC2\xA0::error::a"), "\xC2\xA0: :error::a");
  EXPECT_EQ(defuse("a ###[error]b"), "a ### [error]b");
  EXPECT_EQ(defuse("test.py::case #[1]\n: a"), "test.py::case #[1]\n: a");
}

TEST(Log, GivesTheSameLinesWhereverTheOutputIsCut) {
  const std::string output = "one\n  ::error::two\nthree ##[four]";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    std::string written;
    Log log([&](std::string_view text) { written += text; }, true);
    log.open_group("50%\n::x");
    log.write(output.substr(0, cut));
    log.write(output.substr(cut));
    log.open_group("next");
    log.close_group();
    log.close_group();
    EXPECT_EQ(written,
              "::group::50%25%0A: :x\none\n  : :error::two\nthree ## [four]\n::endgroup::\n"
              "::group::next\n::endgroup::\n");
  }
}

TEST(Log, LeavesOutputAloneOutsideAJob) {
  std::string written;
  Log log([&](std::string_view text) { written += text; }, false);
  log.open_group("core");
  log.write("::a");
  EXPECT_EQ(written, "== core\n::a");
  log.close_group();
  EXPECT_EQ(written, "== core\n::a\n");
}

TEST(Annotations, EscapePropertiesAndMessage) {
  EXPECT_EQ(format_annotations({{.severity = Severity::warning, .location = {"--require"}, .message = "c"},
                                {.location = {"a,b.yml", 3}, .title = "x: y", .message = "1%\r\n2"}}),
            "::error file=a%2Cb.yml,line=3,title=x%3A y::1%25%0D%0A2\n::warning::c\n");
}

TEST(Annotations, CountThoseThatGitHubWouldDrop) {
  const Annotation one{.message = "m"};
  EXPECT_EQ(split(format_annotations(std::vector(10, one)), '\n').at(9), "::error::m");
  const auto lines = split(format_annotations(std::vector(11, one)), '\n');
  EXPECT_EQ(lines.size(), 11U);
  EXPECT_EQ(lines.at(9), "::error::2 more are in the step's log");
}

TEST(Annotations, CutALongMessageBetweenCharacters) {
  const std::string start(4092, 'a');
  EXPECT_EQ(format_annotations({{.message = start + "\xC3\xA9 more"}}), "::error::" + start + "...\n");
}

TEST(Variables, NoValueEndsItsOwnBlock) {
  EXPECT_EQ(format_environment({{"A", "x<<y"}, {"RUNNER_DRIVER", ""}, {"B", "1\nCUMATRIX_END\nC=2"}}),
            "A=x<<y\nRUNNER_DRIVER=\nB<<CUMATRIX_END_1\n1\nCUMATRIX_END\nC=2\nCUMATRIX_END_1\n");
}

TEST(Variables, RefusesNamesThatGitHubWouldMisreadOrIgnore) {
  for (const auto* name : {"", "A=B", "A<<B", "A\nB", "node_options", "GITHUB_SHA", "RUNNER_OS"}) {
    EXPECT_THROW(format_environment({{name, "1"}}), InputError) << name;
  }
}

TEST(Outputs, AreRefusedPastTheLimit) {
  EXPECT_EQ(format_outputs({{"m", std::string(499'997, 'a')}}).size(), k_max_output_characters);
  EXPECT_THAT(
      [] { format_outputs({{"m", std::string(499'998, 'a')}}); },
      ThrowsMessage<InputError>(StrEq(
          "error: the outputs take 500001 characters, and GitHub allows a job about 500000\n"
          "  fix: split the matrix over several jobs with --platform or --where, or export less in `env`")));
}

TEST(Summary, IsCutAtALineRatherThanLost) {
  const std::string markdown = "first\n" + std::string(100, 'a') + '\n';
  EXPECT_EQ(fit_summary(markdown, 107), markdown);
  EXPECT_EQ(fit_summary(markdown, 106),
            "first\n\nThe rest is over GitHub's limit for a summary: see the step's log.\n");
  EXPECT_EQ(fit_summary(markdown, 10), "");
}

}  // namespace
}  // namespace cumatrix::github
