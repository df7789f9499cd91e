#include "cumatrix/model/catalogue.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace cumatrix {
namespace {

const InstalledVersions k_nvrtc_12{{"nvidia-cuda-nvrtc-cu12", "12.6.85"}};
const Declared k_h100_on_13{.os = Os::linux, .cuda = "13.0.2", .gpu = "h100", .sm = 90, .driver_cuda = 13000};

std::string excuse_of(const Stack& stack, std::string_view id, Route route) {
  for (const Expectation& one : expectations(stack)) {
    if (one.id == id && one.route == route) return one.excuse;
  }
  return "no such check";
}

TEST(Catalogue, IdsAreUnique) {
  std::set<std::string_view> ids;
  for (const CatalogueEntry& entry : catalogue()) EXPECT_TRUE(ids.insert(entry.id).second) << entry.id;
}

TEST(Catalogue, LatestOwesWhatTheRunnersDriverCanDo) {
  Declared declared{.cuda = "12.9.1", .gpu = "h100", .sm = 90, .driver_cuda = 12000};
  const Machine machine{.driver_cuda = 13000};
  EXPECT_NE(excuse_of(Stack::promised_on(machine, declared, {}), "tma.load", Route::embedded), "");
  declared.driver = "latest";
  EXPECT_EQ(excuse_of(Stack::promised_on(machine, declared, {}), "tma.load", Route::embedded), "");
}

TEST(Catalogue, LatestOwesNoMoreEvenInAPlanOfTheFirstRelease) {
  const Declared declared{.cuda = "12.9.1", .sm = 90, .driver = "latest", .driver_cuda = 12090};
  const Stack stack = Stack::promised_on({.driver_cuda = 12040}, declared, {});
  EXPECT_NE(excuse_of(stack, "memory.batch-copies", Route::driver), "");
}

TEST(Catalogue, TheMachineSettlesWhatTheRowLeavesOpen) {
  const Declared open{.os = Os::linux, .cuda = "13.0.2", .driver_cuda = 13000};
  const auto owes = [](const Declared& declared, const Machine& machine, std::string_view id) {
    return excuse_of(Stack::promised_on(machine, declared, {}), id, Route::driver).empty();
  };
  EXPECT_TRUE(owes(open, {.sm = 90}, "tma.encode"));
  EXPECT_FALSE(owes(open, {.sm = 89}, "tma.encode"));
  EXPECT_TRUE(owes(open, {.sm = 89}, "memory.managed"));
  EXPECT_FALSE(owes(open, {.sm = 87}, "memory.managed"));
  EXPECT_FALSE(owes(open, {.sm = 89, .partition = "vgpu"}, "memory.pools"));
  EXPECT_TRUE(owes(k_h100_on_13, {.sm = 89, .partition = "vgpu"}, "memory.pools"));
  Declared windows = k_h100_on_13;
  windows.os = Os::windows;
  EXPECT_FALSE(owes(windows, {.sm = 90, .driver_mode = "TCC"}, "memory.pools"));
  windows.driver_mode = "MCDM";
  EXPECT_TRUE(owes(windows, {.sm = 90, .driver_mode = "TCC"}, "memory.pools"));
}

TEST(Catalogue, ACuda12CellOwesOnlyTheNvrtcRoute) {
  const Stack stack =
      Stack::promised({.cuda = "12.6.3", .gpu = "h100", .sm = 90, .driver_cuda = 12060}, k_nvrtc_12);
  EXPECT_EQ(excuse_of(stack, "tma.load", Route::nvrtc), "");
  EXPECT_EQ(excuse_of(stack, "tma.load", Route::embedded),
            "the embedded image needs a driver for CUDA 13.0, and the cell's may stop at 12.6");
}

TEST(Catalogue, AV100OwesNoTmaAndNoEmbeddedRoute) {
  const Stack stack =
      Stack::promised({.cuda = "12.6.3", .gpu = "v100", .sm = 70, .driver_cuda = 13000}, k_nvrtc_12);
  EXPECT_EQ(excuse_of(stack, "tma.load", Route::nvrtc), "needs compute capability 9.0, and v100 has 7.0");
  for (const Expectation& one : expectations(stack))
    EXPECT_FALSE(one.route == Route::embedded && one.must_run());
}

TEST(Catalogue, NoKernelIsOwedWhereNoneCompiles) {
  for (const Stack& stack : {Stack::promised({.gpu = "p100", .sm = 60}, k_nvrtc_12),
                             Stack::promised({.cuda = "11.8.0", .local_toolkit = true, .sm = 90}, {})}) {
    for (const Expectation& one : expectations(stack))
      EXPECT_FALSE(one.route == Route::nvrtc && one.must_run());
  }
}

TEST(Catalogue, NvrtcComesFromWheelsOrALocalToolkit) {
  EXPECT_EQ(excuse_of(Stack::promised(k_h100_on_13, {}), "tma.load", Route::nvrtc),
            "the cell has no nvidia-cuda-nvrtc");
  Declared local = k_h100_on_13;
  local.local_toolkit = true;
  EXPECT_EQ(excuse_of(Stack::promised(local, {}), "tma.edit", Route::nvrtc), "");
  local.cuda = "12.2.2";
  EXPECT_EQ(excuse_of(Stack::promised(local, {}), "tma.edit", Route::nvrtc),
            "needs nvidia-cuda-nvrtc 12.3, and the cell has 12.2.2");
}

TEST(Catalogue, EditingMapsNeedsAnNvrtcThatKnowsTheGpu) {
  Declared b300{.cuda = "12.8.1", .local_toolkit = true, .sm = 103};
  EXPECT_EQ(excuse_of(Stack::promised(b300, {}), "tma.load", Route::nvrtc), "");
  EXPECT_EQ(excuse_of(Stack::promised(b300, {}), "tma.edit", Route::nvrtc),
            "needs nvidia-cuda-nvrtc 12.9, and the cell has 12.8.1");
  b300.cuda = "12.9.1";
  EXPECT_EQ(excuse_of(Stack::promised(b300, {}), "tma.edit", Route::nvrtc), "");
}

TEST(Catalogue, OnlyTheDeclarationExplainsASkip) {
  const std::vector<CheckResult> held =
      hold_to_catalogue({{"tma.load", Route::embedded, CheckOutcome::not_applicable, "not today"},
                         {"tma.load", Route::nvrtc, CheckOutcome::skipped},
                         {"tma.store", Route::embedded}},
                        Stack::promised(k_h100_on_13, {}));
  const auto holds = [&](const CheckResult& result) {
    return std::count(held.begin(), held.end(), result) == 1;
  };
  EXPECT_TRUE(holds({"tma.load", Route::embedded, CheckOutcome::skipped, "not today"}));
  EXPECT_TRUE(
      holds({"tma.load", Route::nvrtc, CheckOutcome::not_applicable, "the cell has no nvidia-cuda-nvrtc"}));
  EXPECT_TRUE(holds({"tma.store", Route::embedded}));
  EXPECT_TRUE(holds({"tma.edges", Route::embedded, CheckOutcome::skipped, "it has no result"}));
}

}  // namespace
}  // namespace cumatrix
