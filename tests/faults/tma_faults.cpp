#include <array>
#include <cstdint>

#include "fault.hpp"

namespace cumatrix::faults {
namespace {

/// What a fault may change in a legal map, tiled or im2col, and what it needs to know of the rest.
struct Map {
  CUtensorMapDataType type;
  unsigned rank;
  CUdeviceptr address;
  unsigned inner_side;
  bool interleaved;
  CUtensorMapSwizzle swizzle;
  CUtensorMapFloatOOBfill fill;
  std::array<cuuint64_t, 5> extents{};
  std::array<cuuint64_t, 4> strides{};

  bool operator==(const Map&) const = default;

  unsigned element_size() const {
    return std::array{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4, 1, 1, 1}.at(type);
  }

  /// Takes the padding out of the stride of a dimension above 0.
  void make_dense(unsigned dimension) {
    if (dimension >= rank || interleaved) return;
    const cuuint64_t below = dimension == 1 ? element_size() : strides[dimension - 2];
    strides[dimension - 1] =
        std::min(strides[dimension - 1], (below * extents[dimension - 1] + 31) / 32 * 32);
  }
};

/// Encodes a legal map anew if `change` alters it. Should the driver refuse that, the first one stands.
template <typename Change, typename Encode>
CUresult encode_changed(CUtensorMap* out, Map map, const cuuint64_t* extents, const cuuint64_t* strides,
                        const Change& change, const Encode& encode) {
  std::copy_n(extents, map.rank, map.extents.begin());
  std::copy_n(strides, map.rank - 1, map.strides.begin());
  Map changed = map;
  change(changed);
  CUtensorMap other;
  if (fire(changed != map && encode(&other, changed) == CUDA_SUCCESS)) *out = other;
  return CUDA_SUCCESS;
}

template <typename Change>
void change_tiled(Change change) {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([=](auto real, CUtensorMap* out, auto type, auto rank, void* address, auto extents, auto strides,
                auto box, auto steps, auto interleave, auto swizzle, auto promotion, auto fill) {
        const CUresult result = real(out, type, rank, address, extents, strides, box, steps, interleave,
                                     swizzle, promotion, fill);
        if (result != CUDA_SUCCESS) return result;
        const Map given{type,    rank, reinterpret_cast<CUdeviceptr>(address), box[0], interleave != 0,
                        swizzle, fill};
        return encode_changed(out, given, extents, strides, change, [&](CUtensorMap* other, const Map& map) {
          return real(other, map.type, rank, address, map.extents.data(), map.strides.data(), box, steps,
                      interleave, map.swizzle, promotion, map.fill);
        });
      });
}

template <typename Change>
void change_im2col(Change change) {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([=](auto real, CUtensorMap* out, auto type, auto rank, void* address, auto extents, auto strides,
                auto lower, auto upper, auto channels, auto pixels, auto steps, auto interleave, auto swizzle,
                auto promotion, auto fill) {
        const CUresult result = real(out, type, rank, address, extents, strides, lower, upper, channels,
                                     pixels, steps, interleave, swizzle, promotion, fill);
        if (result != CUDA_SUCCESS) return result;
        const Map given{type,    rank, reinterpret_cast<CUdeviceptr>(address), channels, interleave != 0,
                        swizzle, fill};
        return encode_changed(out, given, extents, strides, change, [&](CUtensorMap* other, const Map& map) {
          return real(other, map.type, rank, address, map.extents.data(), map.strides.data(), lower, upper,
                      channels, pixels, steps, interleave, map.swizzle, promotion, map.fill);
        });
      });
}

}  // namespace

FAULT(swizzle_narrowed, "tma.layout",
      "A swizzle of 128 B over rows of up to 8 elements becomes one of 64 B") {
  change_tiled([](Map& map) {
    if (map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B && !map.interleaved && map.inner_side <= 8) {
      map.swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
    }
  });
}

FAULT(swizzle_lost_at_rank_5, "tma.layout", "A map of rank 5 loses its swizzle of 64 B") {
  change_tiled([](Map& map) {
    if (map.rank == 5 && map.swizzle == CU_TENSOR_MAP_SWIZZLE_64B && !map.interleaved)
      map.swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  });
}

FAULT(row_padding_ignored, "tma.store", "The rows of a matrix of bytes are taken to be dense") {
  change_tiled([](Map& map) {
    if (map.rank == 2 && map.element_size() == 1) map.make_dense(1);
  });
}

FAULT(last_stride_ignored, "tma.load", "The fifth dimension is taken to be dense") {
  change_tiled([](Map& map) { map.make_dense(4); });
}

FAULT(tf32_not_rounded, "tma.load", "TF32 is encoded as plain single precision") {
  change_tiled([](Map& map) {
    if (map.type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32) map.type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  });
}

FAULT(sign_lost, "tma.reduce", "Signed 64-bit elements are encoded as unsigned") {
  change_tiled([](Map& map) {
    if (map.type == CU_TENSOR_MAP_DATA_TYPE_INT64) map.type = CU_TENSOR_MAP_DATA_TYPE_UINT64;
  });
}

FAULT(nan_fill_lost, "tma.edges", "bf16 is filled with zeros where NaN was asked for") {
  change_tiled([](Map& map) {
    if (map.type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16) map.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  });
}

FAULT(odd_row_one_short, "tma.edges", "A row of an odd number of 16-bit elements loses the last") {
  change_tiled([](Map& map) {
    if (map.element_size() == 2 && map.extents[0] > 1) map.extents[0] -= map.extents[0] % 2;
  });
}

FAULT(fill_lost_in_one_form, "tma.sweep",
      "NaN fill is lost for f64 of rank 4 with interleave and a swizzle of 64 B") {
  change_tiled([](Map& map) {
    if (map.type == CU_TENSOR_MAP_DATA_TYPE_FLOAT64 && map.rank == 4 && map.interleaved &&
        map.swizzle == CU_TENSOR_MAP_SWIZZLE_64B) {
      map.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    }
  });
}

FAULT(extent_in_16_bits, "tma.bandwidth", "An extent is at most 65,535") {
  change_tiled([](Map& map) {
    for (cuuint64_t& extent : map.extents) extent = std::min<cuuint64_t>(extent, UINT16_MAX);
  });
}

FAULT(stride_in_32_bits, "tma.backing", "A stride is cut to 32 bits") {
  change_tiled([](Map& map) {
    for (cuuint64_t& stride : map.strides) stride &= UINT32_MAX;
  });
}

FAULT(small_allocation_misencoded, "tma.backing",
      "A padded tensor in an allocation under 128 KiB is taken to be dense") {
  change_tiled([](Map& map) {
    std::size_t size = SIZE_MAX;
    CALL(cuMemGetAddressRange, 3020)(nullptr, &size, map.address);
    if (size < 128 * 1024) map.make_dense(1);
  });
}

FAULT(im2col_image_padding_ignored, "tma.im2col",
      "The images of an im2col map of rank 4 are taken to be dense") {
  change_im2col([](Map& map) {
    if (map.rank == 4) map.make_dense(3);
  });
}

FAULT(im2col_nan_fill_lost, "tma.im2col", "An im2col map of f16 pads with zeros where NaN was asked for") {
  change_im2col([](Map& map) {
    if (map.type == CU_TENSOR_MAP_DATA_TYPE_FLOAT16) map.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  });
}

FAULT(misaligned_address_accepted, "tma.encode", "An address that is off 16 B is rounded down, not refused") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* out, auto type, auto rank, void* address, auto... rest) {
        const auto excess = reinterpret_cast<std::uintptr_t>(address) % 16;
        const CUresult result = real(out, type, rank, static_cast<char*>(address) - excess, rest...);
        fire(excess != 0 && result == CUDA_SUCCESS);
        return result;
      });
}

FAULT(longest_side_refused, "tma.encode", "A box whose outermost side is 256 is refused") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* out, auto type, auto rank, void* address, auto extents, auto strides,
               auto box, auto... rest) {
        const CUresult result = real(out, type, rank, address, extents, strides, box, rest...);
        return fire(result == CUDA_SUCCESS && rank > 1 && box[rank - 1] == 256) ? CUDA_ERROR_INVALID_VALUE
                                                                                : result;
      });
}

FAULT(address_not_replaced, "tma.replace-address",
      "cuTensorMapReplaceAddress does nothing for an address off 32 B") {
  CALL(cuTensorMapReplaceAddress, 12000).hook([](auto real, CUtensorMap* map, void* address) {
    return fire(reinterpret_cast<std::uintptr_t>(address) % 32 == 16) ? CUDA_SUCCESS : real(map, address);
  });
}

}  // namespace cumatrix::faults
