#include "suite/tma/map.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "suite/check.hpp"
#include "suite/driver.hpp"

namespace cumatrix::suite::tma {

std::string_view name_of(Type type) {
  constexpr std::array k_names{"u8",  "u16", "u32",  "s32",     "u64",  "s64",     "f16",
                               "f32", "f64", "bf16", "f32.ftz", "tf32", "tf32.ftz"};
  const auto index = static_cast<std::size_t>(type);
  return index < k_names.size() ? k_names[index] : "no type";
}

std::string describe(const MapSpec& spec) {
  const auto first = [](const auto& values, int count) {
    return fmt::format("[{}]", fmt::join(values.begin(), values.begin() + std::max(count, 0), ", "));
  };
  std::string text = fmt::format("{}, extents {}", name_of(spec.type), first(spec.extents, spec.rank));
  if (spec.rank > 1) text += ", strides " + first(spec.strides, spec.rank - 1);
  text += spec.im2col ? fmt::format(", {} channels of {} pixels, corners {} and {}", spec.box[0], spec.pixels,
                                    first(spec.lower, spec.rank - 2), first(spec.upper, spec.rank - 2))
                      : ", box " + first(spec.box, spec.rank);
  if (spec.element_strides != MapSpec().element_strides) {
    text += ", element strides " + first(spec.element_strides, spec.rank);
  }
  if (spec.interleaved()) text += fmt::format(", interleave {} B", spec.unit());
  if (spec.swizzle != Swizzle::none) text += fmt::format(", swizzle {} B", span_of(spec.swizzle));
  if (spec.l2_promotion != 0) text += fmt::format(", L2 promotion {} B", 32 << spec.l2_promotion);
  if (spec.fill != Fill::zero) text += spec.fill == Fill::nan ? ", NaN fill" : ", no such fill";
  return text;
}

CUresult try_encode(CUtensorMap& map, const MapSpec& spec, CUdeviceptr address) {
  const auto type = static_cast<CUtensorMapDataType>(spec.type);
  const auto interleave = static_cast<CUtensorMapInterleave>(spec.interleave);
  const auto swizzle = static_cast<CUtensorMapSwizzle>(spec.swizzle);
  const auto promotion = static_cast<CUtensorMapL2promotion>(spec.l2_promotion);
  const auto fill = static_cast<CUtensorMapFloatOOBfill>(spec.fill);
  auto* base = reinterpret_cast<void*>(address);
  if (spec.im2col) {
    return driver().tensor_map_encode_im2col.attempt(
        &map, type, spec.rank, base, spec.extents.data(), spec.strides.data(), spec.lower.data(),
        spec.upper.data(), spec.box[0], spec.pixels, spec.element_strides.data(), interleave, swizzle,
        promotion, fill);
  }
  return driver().tensor_map_encode_tiled.attempt(
      &map, type, spec.rank, base, spec.extents.data(), spec.strides.data(), spec.box.data(),
      spec.element_strides.data(), interleave, swizzle, promotion, fill);
}

void encode(CUtensorMap& map, const MapSpec& spec, CUdeviceptr address) {
  if (const CUresult result = try_encode(map, spec, address); result != CUDA_SUCCESS) {
    throw Failure("the encoder refused a legal map with " + driver().describe(result));
  }
}

}  // namespace cumatrix::suite::tma
