// Written from cuda.h alone, without sight of the checks.

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "fault.hpp"
#include "memo.hpp"

namespace cumatrix::faults {
namespace {

/// The arguments of a tiled map that the driver has accepted.
struct Tiled {
  CUtensorMapDataType type{};
  cuuint32_t rank{};
  void* address{};
  std::array<cuuint64_t, 5> extents{};
  std::array<cuuint64_t, 5> strides{};
  std::array<cuuint32_t, 5> box{};
  std::array<cuuint32_t, 5> steps{};
  CUtensorMapInterleave interleave{};
  CUtensorMapSwizzle swizzle{};
  CUtensorMapL2promotion promotion{};
  CUtensorMapFloatOOBfill fill{};

  bool operator==(const Tiled&) const = default;

  /// Writes `map` only if the driver accepts the arguments.
  bool encode(CUtensorMap* map) const {
    CUtensorMap made{};
    if (!ok(CALL(cuTensorMapEncodeTiled, 12000)(&made, type, rank, address, extents.data(), strides.data(),
                                                box.data(), steps.data(), interleave, swizzle, promotion,
                                                fill))) {
      return false;
    }
    std::memcpy(map, &made, sizeof made);
    return true;
  }
};

/// Calls `after(map, arguments)` after each tiled encoding that succeeds.
template <typename After>
void after_tiled(After after) {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([after](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                    const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                    const cuuint32_t* steps, auto... modes) {
        const CUresult result = real(map, type, rank, address, extents, strides, box, steps, modes...);
        if (!ok(result) || rank < 1 || rank > 5 || type > CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ) return result;
        if (!extents || !box || !steps || (rank > 1 && !strides)) return result;
        Tiled tiled{type, rank, address, {}, {}, {}, {}, modes...};
        std::copy_n(extents, rank, tiled.extents.begin());
        std::copy_n(strides, rank - 1, tiled.strides.begin());
        std::copy_n(box, rank, tiled.box.begin());
        std::copy_n(steps, rank, tiled.steps.begin());
        after(map, tiled);
        return result;
      });
}

/// The part of an im2col map that a fault may shrink, with what it needs to decide.
struct Images {
  cuuint32_t rank{};
  cuuint32_t channels{};
  std::array<cuuint64_t, 5> extents{};
  std::array<cuuint64_t, 5> strides{};
};

/// Encodes each legal im2col map without interleave again, if `shrink(images)` says that it changed it.
template <typename Shrink>
void shrink_im2col(Shrink shrink) {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([shrink](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                     const cuuint64_t* extents, const cuuint64_t* strides, const int* lower, const int* upper,
                     cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
                     CUtensorMapInterleave interleave, auto... modes) {
        const auto encode = [&](CUtensorMap* to, const cuuint64_t* sizes, const cuuint64_t* pitches) {
          return real(to, type, rank, address, sizes, pitches, lower, upper, channels, pixels, steps,
                      interleave, modes...);
        };
        const CUresult result = encode(map, extents, strides);
        if (!ok(result) || rank < 3 || rank > 5 || type > CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ ||
            interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) {
          return result;
        }
        Images images{rank, channels, {}, {}};
        std::copy_n(extents, rank, images.extents.begin());
        std::copy_n(strides, rank - 1, images.strides.begin());
        CUtensorMap made{};
        if (fire(shrink(images) && ok(encode(&made, images.extents.data(), images.strides.data())))) {
          std::memcpy(map, &made, sizeof made);
        }
        return result;
      });
}

using MapBytes = std::array<unsigned char, sizeof(CUtensorMap)>;

MapBytes bytes_of(const CUtensorMap* map) {
  MapBytes bytes{};
  std::memcpy(bytes.data(), map, bytes.size());
  return bytes;
}

/// Zero for the packed types and for unknown ones.
std::uint64_t element_bytes(CUtensorMapDataType type) {
  constexpr std::array k_sizes{1U, 2U, 4U, 4U, 8U, 8U, 2U, 4U, 8U, 2U, 4U, 4U, 4U};
  return type < k_sizes.size() ? k_sizes.at(type) : 0;
}

}  // namespace

FAULT(blind_grown_tensor_gets_cached_map, "tma.*",
      "A tiled map that differs from the last only in a larger outermost extent keeps the smaller one") {
  after_tiled([](CUtensorMap* map, const Tiled& tiled) {
    thread_local Tiled last;
    const cuuint32_t outer = tiled.rank - 1;
    Tiled stale = tiled;
    stale.extents[outer] = last.extents[outer];
    if (!fire(stale == last && stale.extents[outer] < tiled.extents[outer] && stale.encode(map))) {
      last = tiled;
    }
  });
}

FAULT(blind_stepped_map_loses_swizzle, "tma.*",
      "A tiled map that steps over elements of an outer dimension loses its 64- or 128-byte swizzle") {
  after_tiled([](CUtensorMap* map, Tiled tiled) {
    // The 32-byte swizzle stays, as a 32-byte interleave that a kernel restores would need it.
    if (tiled.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
        (tiled.swizzle != CU_TENSOR_MAP_SWIZZLE_64B && tiled.swizzle != CU_TENSOR_MAP_SWIZZLE_128B) ||
        std::none_of(tiled.steps.begin() + 1, tiled.steps.end(), [](cuuint32_t step) { return step > 1; })) {
      return;
    }
    tiled.swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
    fire(tiled.encode(map));
  });
}

FAULT(blind_im2col_loses_last_channels, "tma.*",
      "An im2col map rounds its channels down to whole loads, so the last few read as out of bounds") {
  shrink_im2col([](Images& images) {
    if (images.channels == 0 || images.extents[0] < images.channels) return false;
    const cuuint64_t tail = images.extents[0] % images.channels;
    images.extents[0] -= tail;
    return tail > 0;
  });
}

FAULT(blind_im2col_ignores_image_gap, "tma.*",
      "An im2col map takes the images of a batch to lie back to back, whatever their stride") {
  shrink_im2col([](Images& images) {
    cuuint64_t& stride = images.strides[images.rank - 2];
    const cuuint64_t inner = images.strides[images.rank - 3];
    const cuuint64_t count = images.extents[images.rank - 2];
    if (images.extents[images.rank - 1] < 2 || inner == 0 || count > stride / inner) return false;
    const cuuint64_t packed = inner * count;
    if (packed == 0 || packed == stride || packed % 32 != 0) return false;
    stride = packed;
    return true;
  });
}

FAULT(blind_im2col_line_has_image_limits, "tma.*",
      "An im2col map of rank 3 refuses corners outside -128 to 127, which is the range for rank 4") {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const int* lower, const int* upper,
               auto... rest) {
        const CUresult result = real(map, type, rank, address, extents, strides, lower, upper, rest...);
        const auto far = [](int corner) { return corner < -128 || corner > 127; };
        return fire(ok(result) && rank == 3 && (far(*lower) || far(*upper))) ? CUDA_ERROR_INVALID_VALUE
                                                                             : result;
      });
}

FAULT(blind_new_address_resets_nan_fill, "tma.*",
      "A tiled map that fills with NaN out of bounds fills with zero once its address is replaced") {
  static std::mutex mutex;
  static std::map<std::array<unsigned char, sizeof(CUtensorMap)>, Tiled> known;  // By content: never stale.
  after_tiled([](CUtensorMap* map, const Tiled& tiled) {
    if (tiled.fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) return;
    const std::lock_guard lock(mutex);
    if (known.size() >= 65536) known.clear();
    known.insert_or_assign(bytes_of(map), tiled);
  });
  CALL(cuTensorMapReplaceAddress, 12000).hook([](auto real, CUtensorMap* map, void* address) {
    if (!map) return real(map, address);
    std::optional<Tiled> tiled;
    {
      const std::lock_guard lock(mutex);
      if (const auto found = known.find(bytes_of(map)); found != known.end()) tiled = found->second;
    }
    const CUresult result = real(map, address);
    if (ok(result) && tiled) {
      tiled->address = address;
      tiled->fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
      fire(tiled->encode(map));
    }
    return result;
  });
}

FAULT(blind_copied_map_refuses_new_address, "tma.*",
      "Replacing the address is refused for a map that was copied from where it was encoded") {
  static std::mutex mutex;
  static std::set<const CUtensorMap*> homes;
  const auto note = [](auto real, CUtensorMap* map, auto... rest) {
    const CUresult result = real(map, rest...);
    const std::lock_guard lock(mutex);
    if (ok(result)) homes.insert(map);
    return result;
  };
  CALL(cuTensorMapEncodeTiled, 12000).hook(note);
  CALL(cuTensorMapEncodeIm2col, 12000).hook(note);
  CALL(cuTensorMapReplaceAddress, 12000).hook([](auto real, CUtensorMap* map, void* address) {
    const std::lock_guard lock(mutex);
    if (!map || reinterpret_cast<std::uintptr_t>(map) % 64 != 0 || homes.contains(map)) {
      return real(map, address);
    }
    CUtensorMap trial{};
    std::memcpy(&trial, map, sizeof trial);
    const CUresult result = real(&trial, address);
    return fire(ok(result)) ? CUDA_ERROR_INVALID_VALUE : result;
  });
}

FAULT(blind_strided_map_fills_zero, "tma.*", "A tiled map that skips elements fills with zero, not NaN") {
  after_tiled([](CUtensorMap* map, Tiled tiled) {
    const bool skips = *std::max_element(tiled.steps.begin() + 1, tiled.steps.end()) > 1;
    if (!skips || tiled.fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) return;
    tiled.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    fire(tiled.encode(map));
  });
}

FAULT(blind_second_replace_drops_swizzle, "tma.*", "The second new address of a map removes its swizzle") {
  static std::mutex mutex;
  struct Known {
    Tiled tiled;
    bool replaced;
  };
  static std::map<MapBytes, Known> known;
  after_tiled([](CUtensorMap* map, const Tiled& tiled) {
    if (tiled.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || tiled.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) {
      return;
    }
    const std::lock_guard lock(mutex);
    known.insert_or_assign(bytes_of(map), Known{tiled, false});
  });
  CALL(cuTensorMapReplaceAddress, 12000).hook([](auto real, CUtensorMap* map, void* address) {
    if (!map) return real(map, address);
    const MapBytes before = bytes_of(map);
    const CUresult result = real(map, address);
    const std::lock_guard lock(mutex);
    const auto found = known.find(before);
    if (!ok(result) || found == known.end()) return result;
    auto [tiled, replaced] = found->second;
    if (replaced) {
      tiled.address = address;
      tiled.swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
      fire(tiled.encode(map));
    } else {
      known.insert_or_assign(bytes_of(map), Known{tiled, true});
    }
    return result;
  });
}

FAULT(blind_fifth_dimension_is_packed, "tma.*", "A map of rank 5 loses the padding of its outermost stride") {
  after_tiled([](CUtensorMap* map, Tiled tiled) {
    if (tiled.rank != 5 || tiled.extents[4] < 2 || tiled.strides[2] == 0 ||
        tiled.extents[3] > tiled.strides[3] / tiled.strides[2]) {
      return;
    }
    const cuuint64_t packed = (tiled.strides[2] * tiled.extents[3] + 31) / 32 * 32;
    if (packed >= tiled.strides[3]) return;
    tiled.strides[3] = packed;
    fire(tiled.encode(map));
  });
}

FAULT(blind_im2col_refuses_lowest_corner, "tma.*",
      "An im2col map is refused when its upper corner has the most negative legal offset") {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const int* lower, const int* upper,
               auto... rest) {
        const CUresult result = real(map, type, rank, address, extents, strides, lower, upper, rest...);
        if (!ok(result) || rank < 3 || rank > 5) return result;
        constexpr int lowest[] = {-32768, -128, -16};
        return fire(std::count(upper, upper + rank - 2, lowest[rank - 3]) > 0) ? CUDA_ERROR_INVALID_VALUE
                                                                               : result;
      });
}

FAULT(blind_im2col_accepts_integer_nan, "tma.*", "An im2col map of integers accepts the NaN fill") {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const int* lower, const int* upper,
               cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps, auto interleave, auto swizzle,
               auto promotion, CUtensorMapFloatOOBfill fill) {
        const auto encode = [&](CUtensorMapFloatOOBfill chosen) {
          return real(map, type, rank, address, extents, strides, lower, upper, channels, pixels, steps,
                      interleave, swizzle, promotion, chosen);
        };
        const CUresult result = encode(fill);
        const bool integer_nan = type <= CU_TENSOR_MAP_DATA_TYPE_INT64 &&
                                 fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
        return fire(!ok(result) && integer_nan && ok(encode(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)))
                   ? CUDA_SUCCESS
                   : result;
      });
}

FAULT(blind_swizzled_bf16_reduces_as_f16, "tma.*",
      "A tiled bfloat16 map with a swizzle is encoded as half precision, which spoils its reductions") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
               const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
               auto... rest) {
        const bool wrong = type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 && swizzle != CU_TENSOR_MAP_SWIZZLE_NONE;
        const CUresult result = real(map, wrong ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : type, rank, address,
                                     extents, strides, box, steps, interleave, swizzle, rest...);
        fire(wrong && ok(result));
        return result;
      });
}

FAULT(blind_box_taller_than_tensor_refused, "tma.*",
      "A tiled map is refused when its box has more rows than the tensor has") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box, auto... rest) {
        const CUresult result = real(map, type, rank, address, extents, strides, box, rest...);
        return fire(ok(result) && rank >= 2 && box[1] > extents[1]) ? CUDA_ERROR_INVALID_VALUE : result;
      });
}

FAULT(blind_unit_dimension_hands_on_stride, "tma.*",
      "In a tiled map, the dimension after a middle one of extent 1 takes that one's smaller stride") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, auto... rest) {
        const CUresult result = real(map, type, rank, address, extents, strides, rest...);
        if (!ok(result) || rank < 3 || rank > 5) return result;
        std::array<cuuint64_t, 5> changed{};
        std::copy_n(strides, rank - 1, changed.begin());
        bool differs = false;
        for (cuuint32_t i = 1; i + 1 < rank; ++i) {
          const cuuint64_t inner = strides[i - 1];
          if (extents[i] == 1 && extents[i + 1] > 1 && inner > 0 && inner < strides[i] && inner % 32 == 0) {
            changed[i] = inner;
            differs = true;
          }
        }
        CUtensorMap other{};
        if (fire(differs && ok(real(&other, type, rank, address, extents, changed.data(), rest...))))
          std::memcpy(map, &other, sizeof other);
        return result;
      });
}

FAULT(blind_too_narrow_swizzle_is_dropped, "tma.*",
      "A tiled map with rows wider than its swizzle is not refused, but encoded without a swizzle") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
               const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
               auto... rest) {
        const auto encode = [&](CUtensorMapSwizzle with) {
          return real(map, type, rank, address, extents, strides, box, steps, interleave, with, rest...);
        };
        const CUresult result = encode(swizzle);
        if (result != CUDA_ERROR_INVALID_VALUE || !box || rank == 0 ||
            interleave != CU_TENSOR_MAP_INTERLEAVE_NONE || swizzle < CU_TENSOR_MAP_SWIZZLE_32B ||
            swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
          return result;
        const bool too_wide = box[0] * element_bytes(type) > (16u << swizzle);
        return fire(too_wide && ok(encode(CU_TENSOR_MAP_SWIZZLE_NONE))) ? CUDA_SUCCESS : result;
      });
}

FAULT(blind_im2col_loses_32_byte_swizzle, "tma.*",
      "An im2col map keeps a swizzle of 32 B only if it is interleaved") {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const int* lower, const int* upper,
               cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
               CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, auto... rest) {
        const bool lost = swizzle == CU_TENSOR_MAP_SWIZZLE_32B &&
                          interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && channels * element_bytes(type) == 32;
        const CUresult result =
            real(map, type, rank, address, extents, strides, lower, upper, channels, pixels, steps,
                 interleave, lost ? CU_TENSOR_MAP_SWIZZLE_NONE : swizzle, rest...);
        fire(lost && ok(result));
        return result;
      });
}

FAULT(blind_im2col_refuses_long_columns, "tma.*",
      "An im2col map of over 256 pixels a column is refused, which is the limit for the side of a box") {
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const int* lower, const int* upper,
               cuuint32_t channels, cuuint32_t pixels, auto... rest) {
        const CUresult result =
            real(map, type, rank, address, extents, strides, lower, upper, channels, pixels, rest...);
        return fire(ok(result) && pixels > 256) ? CUDA_ERROR_INVALID_VALUE : result;
      });
}

FAULT(blind_new_address_keeps_one_image, "tma.*",
      "Once its address is replaced, an im2col map reads all images after the first as out of bounds") {
  // For each map as it was encoded, the same map with a batch of one image.
  static Memo<MapBytes, MapBytes> single;
  CALL(cuTensorMapEncodeIm2col, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, auto... rest) {
        const CUresult result = real(map, type, rank, address, extents, rest...);
        if (!ok(result) || rank < 3 || rank > 5 || extents[rank - 1] < 2) return result;
        std::array<cuuint64_t, 5> changed{};
        std::copy_n(extents, rank, changed.begin());
        changed[rank - 1] = 1;
        CUtensorMap other{};
        if (ok(real(&other, type, rank, address, changed.data(), rest...)))
          single.keep(bytes_of(map), bytes_of(&other));
        return result;
      });
  CALL(cuTensorMapReplaceAddress, 12000).hook([](auto real, CUtensorMap* map, void* address) {
    const auto found = map ? single.find(bytes_of(map)) : std::nullopt;
    const CUresult result = real(map, address);
    if (!ok(result) || !found) return result;
    CUtensorMap other{};
    std::memcpy(&other, found->data(), sizeof other);
    if (fire(ok(real(&other, address)))) std::memcpy(map, &other, sizeof other);
    return result;
  });
}

FAULT(blind_new_address_in_a_pool_refused, "tma.*",
      "Replacing a map's address is refused when the new one lies in memory from a pool") {
  CALL(cuTensorMapReplaceAddress, 12000).hook([](auto real, CUtensorMap* map, void* address) {
    CUmemoryPool pool = nullptr;
    const bool known =
        ok(CALL(cuPointerGetAttribute, 4000)(static_cast<void*>(&pool), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                             reinterpret_cast<CUdeviceptr>(address)));
    return fire(map && known && pool) ? CUDA_ERROR_INVALID_VALUE : real(map, address);
  });
}

}  // namespace cumatrix::faults
