#include "cumatrix/report/emit.hpp"

#include <gmock/gmock.h>

#include "cumatrix/base/text.hpp"
#include "judge/samples.hpp"

namespace cumatrix::report {
namespace {

using namespace judge;
using testing::EndsWith;
using testing::HasSubstr;

std::string refusal(const Plan& plan, Format format) {
  try {
    return "no refusal: " + write_plan(plan, format);
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(PlanTable, ShowsSourcesAndGroupsCellsByCause) {
  const Plan plan{.command = "plan",
                  .cells = {sample_cell(3), blocked(sample_cell(4, "3.15")),
                            blocked(sample_cell(9, "3.15", "12.9.1", Os::windows))}};
  EXPECT_EQ(write_plan(plan, Format::table), R"(pr, linux-64
  lib: published
  status   id  Python  CUDA    GPU  lib
  ready    c3  3.12    13.0.2  l4   1.0
  blocked  c4  3.15    13.0.2  l4

pr, win-64
  status   id  Python  CUDA    GPU  lib
  blocked  c9  3.15    12.9.1  l4   published

matrix.yml:4: blocked: Python 3.15, CUDA 13.0.2, linux-64
  the cell needs app>=1  (rules.yml:14)
  no app has a wheel for cp315
    1.0 has cp314
  fix: wait for one
   or: use PY_VER 3.14
   or: `waive` it until a date, or `accept` it if it is by design (check: no-wheel)
  1 more cell, for the same cause:
    matrix.yml:9: Python 3.15, CUDA 12.9.1, win-64 (c9)

3 cells: 1 ready, 2 blocked
)");
}

TEST(PlanTable, FoldsWhatIsCommonAndTellsTwinsApart) {
  Plan plan{.cells = {sample_cell(3), sample_cell(4)},
            .left_out = {{"a", "", "docs only"}, {"b", "", "docs only"}}};
  plan.cells[1].entry.row.env = {{"MODE", "fast"}};
  for (auto& cell : plan.cells) cell.verdict.reset();
  EXPECT_EQ(write_plan(plan, Format::table), R"(pr, linux-64
  lib: published
  id  Python  CUDA    GPU  with
  c3  3.12    13.0.2  l4
  c4  3.12    13.0.2  l4   MODE=fast

Left out
  cells  step   why
  2      (all)  docs only

2 cells
)");
}

TEST(PlanTable, GivesAGateItsVerdictWaiversAndOrder) {
  Plan plan{.command = "gate", .cells = {blocked(sample_cell(3))}, .upload_order = {{"a", "b"}, {"c"}}};
  plan.cells[0].verdict->waived = true;
  plan.cells[0].waivers = {exemption("", "2027-01-31")};
  EXPECT_THAT(write_plan(plan, Format::table),
              EndsWith("  waived: known (until 2027-01-31, rules.yml:30)\n\n"
                       "Upload order: a and b, then c.\nGo: 1 cell (1 waived)\n"));
  plan.problems = {{.message = "c has two versions", .fixes = {"keep one"}}};
  EXPECT_THAT(write_plan(plan, Format::table),
              EndsWith("error: c has two versions\n  fix: keep one\n\nUpload order: a and b, then c.\n"
                       "No go: 1 cell (1 waived), and 1 fault in the release\n"));
}

TEST(PlanTable, KeepsToItsWidthAndLosesNothing) {
  Plan plan{.command = "plan", .cells = {blocked(sample_cell(3))}};
  for (int i = 0; i < 30; ++i) {
    plan.cells[0].steps[0].installs.push_back(
        {.group = fmt::format("g{}", i), .source = fmt::format("source{}.", i)});
    plan.cells[0].verdict->problems[0].message += " and more words";
  }
  const auto table = write_plan(plan, Format::table);
  for (const auto& line : split(table, '\n')) EXPECT_LE(line.size(), 100U) << line;
  for (int i = 0; i < 30; ++i) EXPECT_THAT(table, HasSubstr(fmt::format("source{}.", i)));
}

TEST(PlanTable, ColourAddsNothingButColour) {
  Plan plan{.command = "plan", .cells = {sample_cell(3), blocked(sample_cell(4))}};
  plan.cells[0].notes = {"\033[2Jown\a text"};
  auto coloured = write_plan(plan, Format::table, true);
  EXPECT_THAT(coloured, HasSubstr("\033[32mready\033[0m"));
  for (const auto* code : {"0", "1", "2", "32", "1;31"})
    coloured = replace_all(coloured, fmt::format("\033[{}m", code), "");
  EXPECT_EQ(coloured, write_plan(plan, Format::table));
  EXPECT_THAT(coloured, HasSubstr("\n  own? text\n"));
}

TEST(PlanMarkdown, KeepsTextAsText) {
  Plan plan{.command = "plan", .cells = {sample_cell(3)}};
  plan.cells[0].steps[0].installs[0].source = "<b>|[a](b)\n";
  plan.cells[0].notes = {"```\n# no heading"};
  EXPECT_EQ(write_plan(plan, Format::markdown), R"(## ✅ 1 cell: 1 ready

**note:** Python 3.12, CUDA 13.0.2, linux-64 (matrix.yml:3)

    ```
    # no heading

### pr, linux-64

| status | id | Python | CUDA | GPU | lib |
| --- | --- | --- | --- | --- | --- |
| ✅ ready | c3 | 3.12 | 13.0.2 | l4 | \<b\>\|\[a\](b)  1.0 |
)");
}

TEST(JobMatrix, HoldsTheReadyCells) {
  Plan plan{.command = "plan", .cells = {sample_cell(3), blocked(sample_cell(4))}};
  plan.cells[0].env = {{"A", "1\n2"}};
  plan.cells[0].fields = {{"container", "image"}};
  EXPECT_EQ(
      write_plan(plan, Format::github),
      R"({"include":[{"ARCH":"amd64","PY_VER":"3.12","CUDA_VER":"13.0.2","GPU":"l4","container":"image",)"
      R"("id":"pr-linux-c3","name":"job","runner":"gpu-l4","env":{"A":"1\n2"}}]})"
      "\n");
}

TEST(JobMatrix, IsRefusedWhenGitHubWouldRefuseIt) {
  Plan plan{.selection = "--tier pr", .cells = std::vector(256, sample_cell(3))};
  EXPECT_THAT(write_plan(plan, Format::github), EndsWith("]}\n"));
  plan.cells.push_back(sample_cell(4, "3.12", "13.0.2", Os::windows));
  EXPECT_EQ(
      refusal(plan, Format::github),
      "error: --tier pr gives 257 jobs (256 on linux-64, 1 on win-64), and GitHub allows a matrix 256\n"
      "  fix: split it over several jobs with --tier, --platform or --where, or thin it with `cover: 2`");
  plan.cells = {blocked(sample_cell(3))};
  EXPECT_EQ(write_plan(plan, Format::github), "{\"include\":[]}\n");
}

TEST(JobMatrix, MayBeEmptyWhenNothingIsAffected) {
  EXPECT_EQ(write_plan({.left_out = {{"a", "", "docs only"}}}, Format::github), "{\"include\":[]}\n");
}

TEST(LockFiles, NeedOneReadyCellWithHashesAndAddresses) {
  Plan plan{.command = "plan", .cells = {sample_cell(3), blocked(sample_cell(4))}};
  EXPECT_EQ(refusal(plan, Format::env),
            "--format: error: env is for one cell, and 2 are selected\n  fix: name one with --cell ID");
  EXPECT_EQ(refusal({.cells = {plan.cells[1]}}, Format::pylock),
            "matrix.yml:4: error: pr-linux-c4 is blocked, so it cannot be locked");
  plan.cells.pop_back();
  EXPECT_THAT(write_plan(plan, Format::requirements), EndsWith("\napp==1.0 --hash=sha256:ab\n"));
  EXPECT_EQ(refusal(plan, Format::pylock),
            "error: the address of app-1.0-py3-none-any.whl is not known: a recording holds none, nor does a "
            "saved plan\n  fix: "
            "use --format requirements, which needs none; or plan without --replay; or, with --plan, give "
            "--wheels, or --refresh to ask the index");
  plan.cells[0].verdict->packages[0].sha256.clear();
  EXPECT_EQ(refusal(plan, Format::requirements),
            "error: the index gives no SHA-256 for app-1.0-py3-none-any.whl, so it cannot be locked\n"
            "  fix: use an index that publishes hashes");
}

}  // namespace
}  // namespace cumatrix::report
