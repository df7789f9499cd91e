#include "cumatrix/model/result.hpp"

#include <gtest/gtest.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

Result full_result() {
  const StepResult step{.id = "core",
                        .outcome = StepOutcome::timed_out,
                        .reason = "too slow",
                        .allowed = "new Python",
                        .seconds = 3.5,
                        .install_seconds = 1,
                        .suite_seconds = 2,
                        .output = "last words\n",
                        .unplanned = {{"pip", "25.0"}, {"lib", ""}},
                        .checks = {{"tma.edges", Route::nvrtc, CheckOutcome::failed, "byte 3"}},
                        .expected_failures = {{"tma.edges", Route::nvrtc, "a driver bug", true}},
                        .libraries = {{"nvrtc", "/opt/libnvrtc.so.13", "13.0", "toolkit", "suite"}},
                        .tests = {{"a::b", TestOutcome::skipped, "no GPU", 0.25}}};
  return {.cell = "id",
          .digest = "abc",
          .attempt = 2,
          .outcome = RunOutcome::allowed,
          .reason = "core: too slow",
          .started = *parse_timestamp("2027-01-31T08:00:00Z"),
          .seconds = 9,
          .download_seconds = 4,
          .machine = Machine{.os = Os::linux, .arch = Arch::amd64, .gpu = "H100", .sm = 90, .gpu_count = 1},
          .stand_in = Declared{.os = Os::linux, .arch = Arch::amd64, .sm = 90},
          .python = "3.14.0t",
          .installer = "uv",
          .toolkit = "/opt",
          .installed = {{"app", "1.0"}},
          .steps = {step}};
}

TEST(Result, SurvivesItsJson) {
  EXPECT_EQ(result_from_json(result_to_json(full_result()), "result.json"), full_result());
}

TEST(Result, NoPartOfOneIsTakenForTheWhole) {
  const std::string text(trim(result_to_json(full_result())));
  for (std::size_t size = 0; size < text.size(); size += 37) {
    EXPECT_THROW(result_from_json(text.substr(0, size), "result.json"), InputError) << size;
  }
  EXPECT_THROW(result_from_json(replace_all(text, "allowed-failure", "fine"), "result.json"), InputError);
  EXPECT_THROW(result_from_json(replace_all(text, "2027-01-31T", "soon"), "result.json"), InputError);
}

}  // namespace
}  // namespace cumatrix
