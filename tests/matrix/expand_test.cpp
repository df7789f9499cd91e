#include "cumatrix/matrix/expand.hpp"

#include <gtest/gtest.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/matrix/select.hpp"

namespace cumatrix::matrix {
namespace {

config::Project project_with(const std::string& items, const std::string& rules = "") {
  return config::parse_project({"m.yml", "linux:\n  pull-request:\n" + items}, {}, {"r.yml", rules});
}

std::string values_in(const std::vector<MatrixEntry>& entries, const std::vector<std::string>& keys) {
  std::vector<std::string> rows;
  for (const auto& entry : entries) {
    std::vector<std::string> values;
    for (const auto& key : keys) values.push_back(entry.row.get(key));
    rows.push_back(join(values, "/"));
  }
  return join(rows, " ");
}

const std::string k_product = R"(
  - {ARCH: arm64, PY_VER: 3.10, CUDA_VER: 12.9.1, GPU: t4}
  - matrix: {ARCH: amd64, PY_VER: [3.12, 3.14t], CUDA_VER: [12.9.1, 13.0.2], GPU: [v100, l4]}
    exclude: [{sm: '<75', cuda_major: 13}, {odd: true}]
  nightly: []
)";
const std::string k_odd = "vars: {odd: [{when: {free_threaded: true, GPU: v100}, value: 1}]}";

TEST(Expand, KeepsFileOrderAndExcludesByAnyFact) {
  EXPECT_EQ(values_in(expand(project_with(k_product, k_odd)), {"PY_VER", "CUDA_VER", "GPU"}),
            "3.10/12.9.1/t4 3.12/12.9.1/v100 3.12/12.9.1/l4 3.12/13.0.2/l4 3.14t/12.9.1/l4 3.14t/13.0.2/l4");
}

TEST(Expand, GivesAnExcludeAsCombinationsOfTheAxesThatItSees) {
  const auto project = project_with(k_product, k_odd);
  const auto& block = project.matrix.blocks.at(1);
  using Combinations = std::vector<CoverModel::Combination>;
  EXPECT_EQ(forbidden_by(project, block, block.product->excludes.at(0)), (Combinations{{{2, 1}, {3, 0}}}));
  EXPECT_EQ(forbidden_by(project, block, block.product->excludes.at(1)), (Combinations{{{1, 1}, {3, 0}}}));
}

TEST(Expand, TakesAxesOfSeveralKeysOfEnvAndOfNothing) {
  const auto entries = expand(project_with(R"(
  - matrix:
      ARCH: amd64
      PY_VER: 3.12
      stack: [{CUDA_VER: 12.6, TORCH_CUDA: cu126}, {CUDA_VER: 13.0}]
      FLAVOR: [~, wsl]
      ENV: {A: [1, 2]}
    exclude: {FLAVOR: wsl, ENV: {A: 2}})"));
  EXPECT_EQ(values_in(entries, {"CUDA_VER", "TORCH_CUDA", "FLAVOR", "A"}),
            "12.6/cu126//1 12.6/cu126//2 12.6/cu126/wsl/1 13.0///1 13.0///2 13.0//wsl/1");
  EXPECT_EQ(entries.at(3).row,
            (Row{{{"ARCH", "amd64"}, {"PY_VER", "3.12"}, {"CUDA_VER", "13.0"}}, {{"A", "1"}}}));
}

TEST(Expand, RefusesAHugeProductBeforeMakingIt) {
  std::string axes;
  for (int i = 0; i < 70; ++i) axes += ", A" + std::to_string(i) + ": [0, 1]";
  try {
    expand(project_with("  - matrix: {ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0" + axes + "}"));
    FAIL();
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(),
                 "m.yml:3: error: with this, the matrix has more than 500000 cells\n"
                 "  fix: use fewer values, or `cover: 2` for just enough rows to hold every pair");
  }
}

TEST(Expand, RunsARepeatedRowOnce) {
  std::vector<Diagnostic> warnings;
  const auto project = project_with(
      "  - {ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0}\n  - {cuda_ver: 13.0, PY_VER: 3.12, ARCH: x86_64}");
  EXPECT_EQ(make_cells(project, {}, warnings).size(), 1U);
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_EQ(warnings[0].to_string(),
            "m.yml:4: warning: a row here repeats one on line 3, and runs once\n  fix: remove one of them");
}

/// The cells, or the error.
std::string selected(const Selection& selection) {
  const auto project = project_with(k_product, k_odd);
  std::vector<Diagnostic> warnings;
  std::vector<MatrixEntry> entries;
  try {
    for (const auto& cell : select(project, make_cells(project, {}, warnings), selection))
      entries.push_back(cell.entry);
  } catch (const InputError& error) {
    return error.diagnostics().at(0).message + " | " + error.diagnostics().at(0).remedy;
  }
  return values_in(entries, {"PY_VER", "GPU"});
}

TEST(Select, NarrowsByEveryOption) {
  EXPECT_EQ(selected({.tiers = {"Pull-Request"}, .platforms = {"linux-aarch64"}}), "3.10/t4");
  EXPECT_EQ(selected({.where = {"gpu=T4,v100"}}), "3.10/t4 3.12/v100");
  EXPECT_EQ(selected({.where = {"GPU!=l4,v100"}}), "3.10/t4");
  EXPECT_EQ(selected({.where = {"PY_VER >= 3.11,<3.14", "ARCH==x86_64,cuda_major=13"}}), "3.12/l4");
  EXPECT_EQ(selected({.cells = {"v100", "arm64"}}), "3.10/t4 3.12/v100");
}

TEST(Select, NamesTheOptionThatLeavesNothing) {
  EXPECT_EQ(selected({.tiers = {"pull-request", "nightly"}}),
            "--tier nightly matches no cell | that tier is empty; the cells' tier is pull-request");
  EXPECT_EQ(selected({.platforms = {"linux-64"}, .where = {"GPU=t4"}}),
            "--where GPU=t4 matches no cell of --platform linux-64 | the cells' GPU is l4 or v100");
  EXPECT_EQ(selected({.where = {"cuda_mjaor=13"}}),
            "'cuda_mjaor' is not a key of any row, a var, an install group or a derived fact | did you mean "
            "cuda_major?");
  EXPECT_EQ(selected({.where = {"cuda_major"}}),
            "'cuda_major' is not a key, an operator and a value | write GPU=l4 or 'cuda_major>=13', in "
            "quotes if it has < or >");
}

TEST(Select, IsPartialOnlyWithinATierAndPlatform) {
  EXPECT_FALSE((Selection{.tiers = {"nightly"}, .platforms = {"win-64"}}).partial());
  const Selection selection{.tiers = {"nightly"}, .where = {"sm>=90"}};
  EXPECT_TRUE(selection.partial());
  EXPECT_EQ(selection.to_string(), "--tier nightly --where 'sm>=90'");
}

}  // namespace
}  // namespace cumatrix::matrix
