#include "suite/memory/array_model.hpp"

#include <gmock/gmock.h>

namespace cumatrix::suite {
namespace {

/// The fetches at `places` of a row of 10, 20, 30, 40, with coordinates in texels.
std::vector<double> fetches_of_row(CUaddress_mode mode, std::initializer_list<float> places) {
  TextureModel row{.spec = {.extents = {4, 1, 1}}, .levels = {{10, 20, 30, 40}}};
  row.sampler.addressMode[0] = mode;
  row.sampler.flags = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES;
  std::vector<double> values;
  for (const float place : places) values.push_back(row.fetch({.at = {place / 4}}, 0));
  return values;
}

TEST(TextureModel, AddressesBeyondTheEdgeByItsMode) {
  using testing::ElementsAre;
  const auto places = {-1.5F, 1.5F, 4.5F, 5.5F};
  EXPECT_THAT(fetches_of_row(CU_TR_ADDRESS_MODE_CLAMP, places), ElementsAre(10, 20, 40, 40));
  EXPECT_THAT(fetches_of_row(CU_TR_ADDRESS_MODE_WRAP, places), ElementsAre(30, 20, 10, 20));
  EXPECT_THAT(fetches_of_row(CU_TR_ADDRESS_MODE_MIRROR, places), ElementsAre(20, 20, 40, 30));
  EXPECT_THAT(fetches_of_row(CU_TR_ADDRESS_MODE_BORDER, places), ElementsAre(0, 20, 0, 0));
}

TEST(TextureModel, BlendsTexelsAndLevels) {
  TextureModel model{.spec = {.extents = {2, 1, 1}}, .levels = {{0, 255}, {51}}};
  model.sampler = {.addressMode = {CU_TR_ADDRESS_MODE_CLAMP},
                   .filterMode = CU_TR_FILTER_MODE_LINEAR,
                   .maxMipmapLevelClamp = 1};
  EXPECT_DOUBLE_EQ(model.fetch({.at = {0.75F}}, 0), 0.25);
  EXPECT_DOUBLE_EQ(model.fetch({.at = {0.75F}, .level = 0.5F}, 0), 0.225);
  EXPECT_DOUBLE_EQ(model.fetch({.at = {0.75F}, .level = 3}, 0), 0.2);
}

TEST(ArraySpec, ALevelHalvesAllButTheLayers) {
  const ArraySpec spec{.layout = ArrayLayout::layered_planes, .extents = {9, 3, 5}};
  EXPECT_EQ(spec.most_levels(), 4U);
  EXPECT_EQ(spec.level(2).extents, (Extents{2, 1, 5}));
  EXPECT_EQ(spec.descriptor().Flags, unsigned{CUDA_ARRAY3D_LAYERED});
}

}  // namespace
}  // namespace cumatrix::suite
