#include <algorithm>
#include <array>
#include <cstddef>

#include "fault.hpp"

// Written from cuda.h and this folder's README alone, without sight of the checks or of the other faults.
namespace cumatrix::faults {

namespace {

/// The copy with its source slices packed, if they were padded. Reads stay inside the original span.
CUDA_MEMCPY3D with_packed_source_slices(CUDA_MEMCPY3D copy) {
  const std::size_t rows = copy.srcY + copy.Height;
  if (fire(copy.srcMemoryType != CU_MEMORYTYPE_ARRAY && copy.srcZ == 0 && copy.Depth > 1 &&
           copy.WidthInBytes > 0 && copy.Height > 0 && copy.srcHeight > rows)) {
    copy.srcHeight = rows;
  }
  return copy;
}

/// Whether the kernel is known to have no cluster shape compiled into it.
bool has_no_cluster(CUfunction function) {
  int depth = 0;
  return CALL(cuFuncGetAttribute, 2020)(&depth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, function) ==
             CUDA_SUCCESS &&
         depth == 0;
}

}  // namespace

FAULT(blind_uuid_in_guid_order, "stack.*", "The UUID's first three fields are little-endian, as in a GUID") {
  const auto body = [](auto real, CUuuid* uuid, CUdevice device) {
    const CUresult result = real(uuid, device);
    if (fire(result == CUDA_SUCCESS)) {
      std::reverse(uuid->bytes, uuid->bytes + 4);
      std::reverse(uuid->bytes + 4, uuid->bytes + 6);
      std::reverse(uuid->bytes + 6, uuid->bytes + 8);
    }
    return result;
  };
  CALL(cuDeviceGetUuid, 11040).hook(body);
}

FAULT(blind_sm_count_rounded, "stack.*", "The multiprocessor count is rounded down to a multiple of 8") {
  CALL(cuDeviceGetAttribute, 2000).hook([](auto real, int* value, CUdevice_attribute what, CUdevice device) {
    const CUresult result = real(value, what, device);
    if (fire(result == CUDA_SUCCESS && what == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT && *value > 8 &&
             *value % 8 != 0)) {
      *value -= *value % 8;
    }
    return result;
  });
}

FAULT(blind_3d_copy_ignores_slice_padding, "memory.*",
      "A 3D copy from slice 0 ignores the rows of padding below each source slice") {
  const auto body = [](auto real, const CUDA_MEMCPY3D* copy, auto... rest) {
    if (copy == nullptr) {
      return real(copy, rest...);
    }
    const CUDA_MEMCPY3D changed = with_packed_source_slices(*copy);
    return real(&changed, rest...);
  };
  CALL(cuMemcpy3D, 3020).hook(body);
  CALL(cuMemcpy3DAsync, 3020).hook(body);
}

FAULT(blind_2d_fill_drops_odd_column, "memory.*",
      "A pitched 16-bit fill is done in whole words, so an odd width loses its last column") {
  const auto body = [](auto real, CUdeviceptr to, std::size_t pitch, unsigned short value, std::size_t width,
                       std::size_t height, auto... rest) {
    const bool drop = fire(width > 1 && width % 2 == 1 && height > 1 && pitch > width * 2);
    return real(to, pitch, value, drop ? width - 1 : width, height, rest...);
  };
  CALL(cuMemsetD2D16, 3020).hook(body);
  CALL(cuMemsetD2D16Async, 3020).hook(body);
}

FAULT(blind_skewed_copy_drops_tail, "memory.*",
      "A device copy over 64 KiB between differently aligned addresses loses its last partial word") {
  const auto body = [](auto real, CUdeviceptr to, CUdeviceptr from, std::size_t bytes, auto... rest) {
    const std::size_t tail = (to + bytes) % 4;
    const bool drop = fire(bytes > 65536 && to % 4 != from % 4 && tail != 0);
    return real(to, from, drop ? bytes - tail : bytes, rest...);
  };
  CALL(cuMemcpyDtoD, 3020).hook(body);
  CALL(cuMemcpyDtoDAsync, 3020).hook(body);
}

FAULT(blind_grid_depth_clamped, "launch.*", "A grid's depth is clamped to 64, the limit of a block's depth") {
  CALL(cuLaunchKernel, 4000)
      .hook([](auto real, CUfunction function, unsigned x, unsigned y, unsigned z, auto... rest) {
        const bool clamp = fire(z > 64 && z <= 65535 && has_no_cluster(function));
        return real(function, x, y, clamp ? 64U : z, rest...);
      });
}

FAULT(blind_priority_lost_when_non_blocking, "launch.*", "A non-blocking stream loses its priority") {
  CALL(cuStreamCreateWithPriority, 5050).hook([](auto real, CUstream* stream, unsigned flags, int priority) {
    return real(stream, flags, fire((flags & CU_STREAM_NON_BLOCKING) != 0 && priority < 0) ? 0 : priority);
  });
}

FAULT(blind_bfloat16_fills_zero, "tma.*", "A bfloat16 map of rank 3 or more fills with zero instead of NaN") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
               const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
               CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
        if (fire(type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 && rank >= 3 &&
                 fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)) {
          fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
        }
        return real(map, type, rank, address, extents, strides, box, steps, interleave, swizzle, promotion,
                    fill);
      });
}

FAULT(blind_int64_map_unsigned, "tma.*",
      "A signed 64-bit map is encoded as unsigned, which only a minimum or maximum shows") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, auto... rest) {
        return real(map, fire(type == CU_TENSOR_MAP_DATA_TYPE_INT64) ? CU_TENSOR_MAP_DATA_TYPE_UINT64 : type,
                    rest...);
      });
}

FAULT(blind_strided_extent_rounded, "tma.*",
      "The outermost extent is rounded down to a multiple of its element stride") {
  CALL(cuTensorMapEncodeTiled, 12000)
      .hook([](auto real, CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
               const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
               const cuuint32_t* steps, auto... rest) {
        std::array<cuuint64_t, 5> changed{};
        if (rank >= 2 && rank <= changed.size() && extents != nullptr && steps != nullptr) {
          std::copy_n(extents, rank, changed.begin());
          cuuint64_t& outer = changed[rank - 1];
          const cuuint32_t step = steps[rank - 1];
          if (fire(step > 1 && outer > step && outer % step != 0)) {
            outer -= outer % step;
            extents = changed.data();
          }
        }
        return real(map, type, rank, address, extents, strides, box, steps, rest...);
      });
}

}  // namespace cumatrix::faults
