#include "cumatrix/checks/cell.hpp"

#include <gmock/gmock.h>

#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

Cell cell_with(KeyValues keys = {}) {
  return {.entry = {.row = {std::move(keys)}}, .steps = {{.id = "test", .suite = true}}};
}

Resolved resolved_to(const std::string& name, const std::string& version) {
  return {.steps = {{.environment = {{.name = name, .version = version, .source = "main"}}}}};
}

std::string said(const Cell& cell, const Resolved& resolved, const CellFacts& facts = {}) {
  const auto verdict = check_cell(cell, resolved, facts, HardwareFacts::built_in(), PackageFacts::built_in());
  std::string text(to_string(verdict.status));
  for (const auto& problem : verdict.problems) text += "; " + problem.message;
  for (const auto& warning : verdict.warnings) text += "; warning: " + warning.message;
  return text;
}

}  // namespace

TEST(CheckCell, ADefiniteNoOutranksADoubt) {
  const Resolved down{.problem = finding(Kind::index_failure, "down")};
  EXPECT_EQ(said(cell_with(), down), "unknown; down");
  EXPECT_EQ(said({}, down), "blocked; no step does anything in this cell, so it would test nothing; down");
  EXPECT_EQ(said(cell_with(), {.problem = finding(Kind::no_wheel, "none")}, {.pending = true}),
            "blocked; none");
}

TEST(CheckCell, TorchMustBeTheRows) {
  const auto cell = cell_with({{"TORCH_VER", "2.9"}, {"TORCH_CUDA", "cu128"}});
  EXPECT_EQ(said(cell, resolved_to("torch", "2.9.1+cu128")), "ready");
  EXPECT_EQ(said(cell, resolved_to("torch", "2.9.1+cu126")),
            "blocked; the row has TORCH_CUDA cu128, but gets torch 2.9.1+cu126");
  EXPECT_EQ(said(cell, resolved_to("app", "1")), "blocked; the row has TORCH_VER 2.9, but gets no torch");
  EXPECT_THAT(said(cell, resolved_to("app", "1"), {.pending = true}),
              testing::StartsWith("pending; warning"));
}

TEST(CheckCell, ANamedVersionMayWaitForItsBuild) {
  CellFacts facts{.unfilled = {{"test", {"lib"}}}};
  EXPECT_EQ(said(cell_with(), resolved_to("app", "1"), facts),
            "blocked; step test names the version of lib, which is not installed by then");
  facts.pending = true;
  EXPECT_EQ(said(cell_with(), resolved_to("app", "1"), facts), "pending");
}

TEST(CheckCell, AWrongStackBlocksInAnyStepThatRunsACommand) {
  auto cell = cell_with();
  cell.declared.cuda = "13.0.2";
  auto resolved = resolved_to("cuda-toolkit", "13.1.0");
  const std::string wrong = "cuda-toolkit 13.1.0 is not of the row's series, CUDA 13.0";
  EXPECT_EQ(said(cell, resolved), "blocked; " + wrong);
  cell.steps.insert(cell.steps.begin(), {.id = "own", .run = "pytest"});
  resolved.steps.push_back(resolved_to("cuda-toolkit", "13.0.2").steps[0]);
  EXPECT_EQ(said(cell, resolved), "blocked; " + wrong + "\n  during step own");
  cell.steps[0].run = "";
  EXPECT_EQ(said(cell, resolved), "ready");
}

TEST(CheckCell, ALeftOverWheelIsAWarning) {
  EXPECT_EQ(said(cell_with(), resolved_to("app", "2"), {.built_versions = {{"app", {"1", "2"}}}}),
            "ready; warning: the wheel folder of main has app 1 and 2; this cell takes 2");
}

}  // namespace cumatrix::checks
