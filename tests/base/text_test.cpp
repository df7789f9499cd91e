#include "cumatrix/base/text.hpp"

#include <gtest/gtest.h>

namespace cumatrix {

TEST(Text, SplitKeepsEmptyPieces) {
  EXPECT_EQ(split("a,,b,", ','), (std::vector<std::string>{"a", "", "b", ""}));
  EXPECT_TRUE(split("", ',').empty());
}

TEST(Text, ListsReadAsProse) {
  EXPECT_EQ(list_in_words({"a"}), "a");
  EXPECT_EQ(list_in_words({"a", "b", "c"}, "or"), "a, b or c");
}

TEST(Text, GlobsMatchTheWholeText) {
  EXPECT_TRUE(glob_match("3.15*", "3.15t"));
  EXPECT_TRUE(glob_match("*a?c*", "aabcd"));
  EXPECT_TRUE(glob_match("*", ""));
  EXPECT_FALSE(glob_match("13.*", "113.0"));
  EXPECT_FALSE(glob_match("a*b", "abc"));
}

TEST(Text, SuggestsOnlyNearMisses) {
  const std::vector<std::string> keys{"ARCH", "CUDA_VER", "DRIVER_MODE"};
  EXPECT_EQ(likely_meant("acrh", keys), "ARCH");
  EXPECT_EQ(likely_meant("cuda-ver", keys), "CUDA_VER");
  EXPECT_EQ(likely_meant("DRIVR_MOD", keys), "DRIVER_MODE");
  EXPECT_EQ(likely_meant("LINUX_VER", keys), std::nullopt);
}

}  // namespace cumatrix
