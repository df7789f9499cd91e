#include "cumatrix/model/plan.hpp"

#include <gmock/gmock.h>

namespace cumatrix {
namespace {

Cell planned_cell(Status status = Status::ready) {
  const Package torch{
      .name = "torch", .version = "2.9.1+cu130", .file = "t.whl", .sha256 = "ab", .index = "torch/cu130"};
  const Exemption exemption{
      .subject = "tma.*", .route = "nvrtc", .reason = "r", .until = *parse_date("2027-01-31")};
  Cell cell{
      .id = "nightly-linux-0123abcd",
      .entry = {Os::linux,
                "nightly",
                {{{"ARCH", "arm64"}, {"PY_VER", "3.14t"}, {"CUDA_VER", "13.0.2"}}, {{"A", "\"1\"\n"}}},
                {"m.yml", 4}},
      .env = {{"Z", "1"}, {"A", "2"}},
      .steps = {{.id = "test",
                 .installs = {{.group = "torch",
                               .artifacts = {{"core", {"cu13"}}},
                               .requirements = {"torch"},
                               .floor = Floor{"a", "core"},
                               .index = IndexRef{"torch", "cu130", "http://host/cu130", {403}}}},
                 .run = "pytest",
                 .packages = {torch}}},
      .strategy = Strategy::oldest,
      .expected_failures = {exemption},
      .verdict = Verdict{.status = status, .packages = {torch}, .warnings = {{"kind", "message", {"fix"}}}}};
  cell.target = Target::of(cell.entry);
  cell.declared = Declared::of(cell.entry, HardwareFacts::built_in());
  return cell;
}

std::string refusal_of_plan(const std::string& text) {
  try {
    plan_from_json(text, "plan.json");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST(PlanJson, ReadsBackWhatItWrote) {
  const Plan plan{
      .command = "gate", .partial = true, .cells = {planned_cell()}, .upload_order = {{"a"}, {"b", "c"}}};
  EXPECT_EQ(plan_from_json(plan_to_json(plan), "plan.json"), plan);
}

TEST(PlanJson, HoldsNoCredentials) {
  Plan plan{.cells = {planned_cell()}};
  plan.cells[0].default_index.url = "https://me:p@ss@host/simple/?token=secret";
  EXPECT_EQ(plan_from_json(plan_to_json(plan), "").cells[0].default_index.url, "https://host/simple/");
}

TEST(PlanJson, RefusesWhatIsNotAWholePlan) {
  const auto text = plan_to_json({.cells = {planned_cell()}});
  EXPECT_EQ(refusal_of_plan(text.substr(0, text.size() / 2)),
            "plan.json:2: error: not a whole plan: the JSON is cut short");
  EXPECT_EQ(refusal_of_plan("[]"), "plan.json: error: not a plan: it has no \"schema\" number");
  EXPECT_EQ(refusal_of_plan(std::string(1000, '[')), "plan.json: error: not a plan: it nests too deeply");
  EXPECT_THAT(refusal_of_plan(R"({"schema": 2})"),
              testing::HasSubstr("has schema 2, and this cumatrix reads up to 1"));
  EXPECT_THAT(refusal_of_plan(R"({"schema": 1})"), testing::HasSubstr("key 'cells' not found"));
}

TEST(PlanDigest, FollowsWhatRunsAndNothingElse) {
  const auto digest_after = [](auto change) {
    Cell cell = planned_cell();
    change(cell);
    return digest_of(cell);
  };
  const auto digest = digest_of(planned_cell());
  EXPECT_EQ(digest_after([](Cell& cell) { cell.entry.origin.line = 9; }), digest);
  EXPECT_EQ(digest_after([](Cell& cell) { cell.verdict->warnings.clear(); }), digest);
  EXPECT_NE(digest_after([](Cell& cell) { cell.steps[0].packages[0].sha256 = "cd"; }), digest);
  EXPECT_NE(digest_after([](Cell& cell) { cell.steps[0].run = "true"; }), digest);
  EXPECT_NE(digest_after([](Cell& cell) { cell.expected_failures.clear(); }), digest);
}

TEST(PlanExitCode, ADefiniteNoOutranksDoubt) {
  const Plan plan{.cells = {planned_cell(Status::unknown), planned_cell(Status::blocked)}};
  EXPECT_EQ(exit_code_of(plan, {}), ExitCode::no);
  EXPECT_EQ(exit_code_of(plan, {.keep_going = true}), ExitCode::unknown);
  const Plan early{.cells = {planned_cell(Status::pending)}};
  EXPECT_EQ(exit_code_of(early, {}), ExitCode::ok);
  EXPECT_EQ(exit_code_of(early, {.final = true}), ExitCode::unknown);
}

}  // namespace cumatrix
