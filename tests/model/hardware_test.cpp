#include "cumatrix/model/hardware.hpp"

#include <gmock/gmock.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

Declared declared_in(KeyValues keys, Os os = Os::linux) {
  return Declared::of({.os = os, .row = {std::move(keys)}}, HardwareFacts::built_in());
}

}  // namespace

TEST(Hardware, DriversCompareAsNumbers) {
  EXPECT_TRUE(dotted_order("570.124.06", "570.26") > 0);
  EXPECT_TRUE(dotted_order("580.65.06", "580") > 0);
  EXPECT_TRUE(dotted_order("575.57.08", "580") < 0);
}

TEST(Hardware, ALabelHasTheCapabilityOfTheModelThatItNames) {
  for (const auto& [label, sm] : std::map<std::string, int>{{"Tesla V100", 70},
                                                            {"a100-80gb", 80},
                                                            {"rtx_pro_6000", 120},
                                                            {"l4-or-l40", 89},
                                                            {"l4-or-h100", 0},
                                                            {"xl4", 0}}) {
    EXPECT_EQ(declared_in({{"GPU", label}}).sm, sm) << label;
  }
}

TEST(Hardware, ADriversBranchGivesItsCudaByTheFactsThatArePassedIn) {
  HardwareFacts facts = HardwareFacts::built_in();
  for (const auto& [driver, cuda] : std::map<std::string, int>{
           {"", 12000}, {"528.33", 12000}, {"550.54.14", 12040}, {"576.02", 12090}, {"580", 13000}}) {
    EXPECT_EQ(facts.cuda_of_driver(driver), cuda) << driver;
  }
  facts.toolkits["14.0"] = {.oldest_sm = 80, .linux_driver = "700.10"};
  EXPECT_EQ(Declared::of({.row = {{{"DRIVER", "700.01"}}}}, facts).driver_cuda, 14000);
}

TEST(Hardware, ANewGenerationNeedsTheDriverOfTheFirstToolkitThatKnowsIt) {
  for (const auto& [sm, branch] : std::map<int, std::string>{{70, ""}, {90, ""}, {100, "570"}, {120, "570"}})
    EXPECT_EQ(HardwareFacts::built_in().first_branch_for(sm), branch) << sm;
}

TEST(Hardware, LatestMeansAnyDriverOfTheToolkitsMajor) {
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.9.1"}, {"DRIVER", "latest"}}).minimum_driver, "525.60.13");
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.9.1"}, {"DRIVER", "earliest"}}).minimum_driver, "525.60.13");
  EXPECT_EQ(declared_in({{"CUDA_VER", "12.0.0"}, {"DRIVER", "latest"}}, Os::windows).minimum_driver,
            "528.33");
}

}  // namespace cumatrix
