#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "fault.hpp"

namespace cumatrix::faults {

FAULT(upload_one_byte_short, "memory.copies", "An upload of 64n + 1 bytes leaves out the last") {
  CALL(cuMemcpyHtoD, 3020).hook([](auto real, CUdeviceptr to, const void* from, std::size_t size) {
    return real(to, from, size - fire(size % 64 == 1));
  });
}

FAULT(copy_skips_first_byte, "memory.copies",
      "A copy from offset 7 to offset 9 of 16 leaves out the first byte") {
  CALL(cuMemcpyDtoDAsync, 3020)
      .hook([](auto real, CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
        const bool skip = fire(from % 16 == 7 && to % 16 == 9 && size > 0);
        return real(to + skip, from + skip, size - skip, stream);
      });
}

FAULT(long_download_loses_tail, "memory.copies", "A download of over 4 MiB is cut to whole pages") {
  CALL(cuMemcpyDtoH, 3020).hook([](auto real, void* to, CUdeviceptr from, std::size_t size) {
    return real(to, from, fire(size > 4 << 20 && size % 4096 != 0) ? size / 4096 * 4096 : size);
  });
}

FAULT(copy_size_in_32_bits, "memory.large", "cuMemcpyDtoD cuts its size to 32 bits") {
  CALL(cuMemcpyDtoD, 3020).hook([](auto real, CUdeviceptr to, CUdeviceptr from, std::size_t size) {
    fire(size > UINT32_MAX);
    return real(to, from, size & UINT32_MAX);
  });
}

FAULT(box_origin_ignored, "memory.pitched-copies", "A 2-D copy to the host reads from column 0") {
  CALL(cuMemcpy2DAsync, 3020).hook([](auto real, const CUDA_MEMCPY2D* given, CUstream stream) {
    CUDA_MEMCPY2D box = *given;
    if (fire(box.dstMemoryType == CU_MEMORYTYPE_HOST && box.srcXInBytes > 0)) box.srcXInBytes = 0;
    return real(&box, stream);
  });
}

FAULT(slice_padding_ignored, "memory.pitched-copies",
      "A 3-D copy takes the source's slices to end with the box") {
  CALL(cuMemcpy3D, 3020).hook([](auto real, const CUDA_MEMCPY3D* given) {
    CUDA_MEMCPY3D box = *given;
    if (fire(box.Depth > 1 && box.srcHeight > box.srcY + box.Height)) box.srcHeight = box.srcY + box.Height;
    return real(&box);
  });
}

FAULT(batch_drops_last_copy, "memory.batch-copies", "A batch of over 256 copies leaves out the last") {
  CALL(cuMemcpyBatchAsync, 13000)
      .hook([](auto real, auto to, auto from, auto sizes, std::size_t count, auto... rest) {
        return real(to, from, sizes, count - fire(count > 256), rest...);
      });
}

FAULT(fill_swaps_bytes, "memory.fills", "A 16-bit fill that starts off a word swaps its two bytes") {
  CALL(cuMemsetD16, 3020).hook([](auto real, CUdeviceptr to, std::uint16_t value, std::size_t count) {
    return real(to, fire(to % 4 == 2 && count > 0) ? value << 8 | value >> 8 : value, count);
  });
}

FAULT(fill_ignores_pitch, "memory.fills", "A pitched 32-bit fill packs its rows") {
  CALL(cuMemsetD2D32Async, 3020)
      .hook([](auto real, CUdeviceptr to, std::size_t pitch, unsigned value, std::size_t width,
               std::size_t height, CUstream stream) {
        return real(to, fire(height > 1 && pitch > width * 4) ? width * 4 : pitch, value, width, height,
                    stream);
      });
}

FAULT(allocations_alias, "memory.allocations", "All allocations of 513 bytes are one") {
  static CUdeviceptr shared = 0;
  static std::mutex mutex;
  CALL(cuMemAlloc, 3020).hook([](auto real, CUdeviceptr* address, std::size_t size) {
    if (size != 513) return real(address, size);
    const std::lock_guard lock(mutex);
    const CUresult result = fire(shared != 0) ? CUDA_SUCCESS : real(&shared, size);
    *address = shared;
    return result;
  });
  CALL(cuMemFree, 3020).hook([](auto real, CUdeviceptr address) {
    const std::lock_guard lock(mutex);
    return address == shared ? CUDA_SUCCESS : real(address);
  });
}

FAULT(managed_pointer_disowned, "memory.allocations", "A managed pointer is said not to be managed") {
  CALL(cuPointerGetAttribute, 4000)
      .hook([](auto real, void* value, CUpointer_attribute which, CUdeviceptr address) {
        const CUresult result = real(value, which, address);
        if (result == CUDA_SUCCESS && which == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
          fire(std::exchange(*static_cast<bool*>(value), false));
        }
        return result;
      });
}

FAULT(pool_reuses_too_early, "memory.pools",
      "A block that one stream has yet to free goes to another at once") {
  // The driver never hears of these frees, so the blocks stay mapped.
  static std::map<CUdeviceptr, std::size_t> sizes;
  static std::pair<CUdeviceptr, CUstream> freed;
  static std::mutex mutex;
  CALL(cuMemAllocAsync, 11020).hook([](auto real, CUdeviceptr* address, std::size_t size, CUstream stream) {
    CUstreamCaptureStatus capture{};
    CALL(cuStreamIsCapturing, 10000)(stream, &capture);
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE) return real(address, size, stream);
    const std::lock_guard lock(mutex);
    if (fire(freed.first != 0 && freed.second != stream && sizes[freed.first] == size)) {
      *address = std::exchange(freed.first, 0);
      return CUDA_SUCCESS;
    }
    const CUresult result = real(address, size, stream);
    if (result == CUDA_SUCCESS) sizes[*address] = size;
    return result;
  });
  CALL(cuMemFreeAsync, 11020).hook([](auto real, CUdeviceptr address, CUstream stream) {
    const std::lock_guard lock(mutex);
    if (!sizes.contains(address)) return real(address, stream);
    freed = {address, stream};
    return CUDA_SUCCESS;
  });
}

FAULT(pool_set_up_out_of_memory, "memory.pools",
      "Pools are said to work, but the device's own is out of memory") {
  CALL(cuDeviceGetDefaultMemPool, 11020).hook([](auto, auto...) {
    fire();
    return CUDA_ERROR_OUT_OF_MEMORY;
  });
}

FAULT(pool_cap_ignored, "memory.pools", "A pool grows beyond its cap") {
  CALL(cuMemPoolCreate, 11020).hook([](auto real, CUmemoryPool* pool, const CUmemPoolProps* given) {
    CUmemPoolProps properties = *given;
    fire(std::exchange(properties.maxSize, 0) != 0);
    return real(pool, &properties);
  });
}

FAULT(pool_keeps_address_space, "memory.address-space", "A destroyed pool keeps its address space") {
  CALL(cuMemPoolDestroy, 11020).hook([](auto, CUmemoryPool) {
    fire();
    return CUDA_SUCCESS;
  });
}

FAULT(mapping_out_of_memory, "memory.mappings", "Virtual memory is said to work, but none can be created") {
  CALL(cuMemCreate, 10020).hook([](auto real, CUmemGenericAllocationHandle* memory, auto... rest) {
    const CUresult result = real(memory, rest...);
    if (!fire(result == CUDA_SUCCESS)) return result;
    CALL(cuMemRelease, 10020)(*memory);
    return CUDA_ERROR_OUT_OF_MEMORY;
  });
}

FAULT(read_only_is_writable, "memory.mappings", "A read-only mapping is made writable") {
  CALL(cuMemSetAccess, 10020)
      .hook([](auto real, CUdeviceptr address, std::size_t size, const CUmemAccessDesc* given,
               std::size_t count) {
        std::vector<CUmemAccessDesc> grants(given, given + count);
        for (CUmemAccessDesc& grant : grants) {
          if (fire(grant.flags == CU_MEM_ACCESS_FLAGS_PROT_READ))
            grant.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        }
        return real(address, size, grants.data(), count);
      });
}

FAULT(prefetch_to_host_ignored, "memory.managed", "cuMemPrefetchAsync of 12.2 moves nothing to the host") {
  CALL(cuMemPrefetchAsync, 12020)
      .hook([](auto real, CUdeviceptr address, std::size_t size, CUmemLocation to, auto... rest) {
        return fire(to.type == CU_MEM_LOCATION_TYPE_HOST) ? CUDA_SUCCESS : real(address, size, to, rest...);
      });
}

FAULT(imported_memory_is_a_copy, "memory.sharing", "An IPC handle opens a private copy") {
  CALL(cuIpcOpenMemHandle, 11000).hook([](auto real, CUdeviceptr* address, auto... rest) {
    CUdeviceptr theirs = 0;
    if (const CUresult result = real(&theirs, rest...); !fire(result == CUDA_SUCCESS)) return result;
    std::size_t size = 0;
    CALL(cuMemGetAddressRange, 3020)(nullptr, &size, theirs);
    if (const CUresult result = CALL(cuMemAlloc, 3020)(address, size); result != CUDA_SUCCESS) return result;
    CALL(cuMemcpyDtoD, 3020)(*address, theirs, size);
    CALL(cuCtxSynchronize, 2000)();
    return CALL(cuIpcCloseMemHandle, 4010)(theirs);
  });
  CALL(cuIpcCloseMemHandle, 4010).hook([](auto, CUdeviceptr address) {
    return CALL(cuMemFree, 3020)(address);
  });
}

FAULT(imported_event_is_done, "memory.sharing", "An IPC handle opens an event that was never recorded") {
  CALL(cuIpcOpenEventHandle, 4010).hook([](auto, CUevent* event, CUipcEventHandle) {
    fire();
    return CALL(cuEventCreate, 2000)(event, CU_EVENT_DISABLE_TIMING);
  });
}

FAULT(host_pool_refused, "memory.host-pools", "Host pools are said to work, but none can be created") {
  CALL(cuMemPoolCreate, 11020).hook([](auto real, CUmemoryPool* pool, const CUmemPoolProps* properties) {
    return fire(properties->location.type == CU_MEM_LOCATION_TYPE_HOST) ? CUDA_ERROR_NOT_SUPPORTED
                                                                        : real(pool, properties);
  });
}

}  // namespace cumatrix::faults
