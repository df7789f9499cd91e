// Faults in arrays, textures, pools, managed ranges, modules and contexts.

#include <cstddef>

#include "fault.hpp"

namespace cumatrix::faults {

FAULT(array_copy_drops_layer, "memory.arrays", "A blocking copy from an array reads from its first layer") {
  CALL(cuMemcpy3D, 3020).hook([](auto real, const CUDA_MEMCPY3D* given) {
    CUDA_MEMCPY3D box = *given;
    if (fire(box.srcMemoryType == CU_MEMORYTYPE_ARRAY && box.srcZ > 0)) box.srcZ = 0;
    return real(&box);
  });
}

FAULT(array_forgets_gather, "memory.arrays", "An array does not say that it was made for gathers") {
  CALL(cuArray3DGetDescriptor, 3020).hook([](auto real, CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
    const CUresult result = real(descriptor, array);
    if (fire(descriptor->Flags & CUDA_ARRAY3D_TEXTURE_GATHER)) descriptor->Flags = 0;
    return result;
  });
}

FAULT(mipmap_leaks, "memory.leaks", "A destroyed mipmap keeps its memory") {
  CALL(cuMipmappedArrayDestroy, 5000).hook([](auto, CUmipmappedArray) {
    fire();
    return CUDA_SUCCESS;
  });
}

FAULT(large_free_leaks, "memory.leaks", "An allocation of 100 to 200 MiB is never freed") {
  CALL(cuMemFree, 3020).hook([](auto real, CUdeviceptr address) {
    std::size_t size = 0;
    CALL(cuMemGetAddressRange, 3020)(nullptr, &size, address);
    return fire(size >> 20 >= 100 && size >> 20 < 200) ? CUDA_SUCCESS : real(address);
  });
}

FAULT(texture_mirrors_unseen, "memory.textures",
      "A texture wraps along y where it should mirror, and says that it mirrors") {
  // A level clamp that nothing else asks for marks the textures that were changed.
  static constexpr float k_mark = 0.125F;
  CALL(cuTexObjectCreate, 5000)
      .hook([](auto real, CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
               const CUDA_TEXTURE_DESC* given, auto view) {
        CUDA_TEXTURE_DESC sampler = *given;
        if (fire(resource->resType == CU_RESOURCE_TYPE_ARRAY &&
                 sampler.addressMode[1] == CU_TR_ADDRESS_MODE_MIRROR)) {
          sampler.addressMode[1] = CU_TR_ADDRESS_MODE_WRAP;
          sampler.maxMipmapLevelClamp = k_mark;
        }
        return real(texture, resource, &sampler, view);
      });
  CALL(cuTexObjectGetTextureDesc, 5000).hook([](auto real, CUDA_TEXTURE_DESC* sampler, CUtexObject texture) {
    const CUresult result = real(sampler, texture);
    if (sampler->maxMipmapLevelClamp == k_mark) {
      sampler->addressMode[1] = CU_TR_ADDRESS_MODE_MIRROR;
      sampler->maxMipmapLevelClamp = 0;
    }
    return result;
  });
}

FAULT(texture_misstates_pitch, "memory.textures", "A pitched texture is said to have its width for a pitch") {
  CALL(cuTexObjectGetResourceDesc, 5000)
      .hook([](auto real, CUDA_RESOURCE_DESC* resource, CUtexObject texture) {
        const CUresult result = real(resource, texture);
        if (fire(resource->resType == CU_RESOURCE_TYPE_PITCH2D))
          resource->res.pitch2D.pitchInBytes = resource->res.pitch2D.width;
        return result;
      });
}

FAULT(last_attribute_unwritten, "memory.pointers",
      "Of over four attributes of a pointer, the last is not written") {
  CALL(cuPointerGetAttributes, 7000).hook([](auto real, unsigned count, auto... rest) {
    return real(count - fire(count > 4), rest...);
  });
}

FAULT(current_pool_ignored, "memory.pool-settings", "cuMemAllocAsync always draws on the default pool") {
  CALL(cuMemAllocAsync, 11020).hook([](auto, CUdeviceptr* address, std::size_t size, CUstream stream) {
    CUmemoryPool own = nullptr;
    CUmemoryPool current = nullptr;
    CALL(cuDeviceGetDefaultMemPool, 11020)(&own, 0);
    CALL(cuDeviceGetMemPool, 11020)(&current, 0);
    fire(own != current);
    return CALL(cuMemAllocFromPoolAsync, 11020)(address, size, own, stream);
  });
}

FAULT(batch_prefetches_to_one_place, "memory.managed-ranges",
      "A batch of prefetches all go to its first location") {
  CALL(cuMemPrefetchBatchAsync, 13000)
      .hook([](auto real, CUdeviceptr* addresses, std::size_t* sizes, std::size_t count,
               CUmemLocation* places, std::size_t* starts, std::size_t place_count, auto... rest) {
        fire(place_count > 1);
        return real(addresses, sizes, count, places, starts, 1, rest...);
      });
}

FAULT(library_drops_options, "stack.modules", "A library is compiled without its options") {
  CALL(cuLibraryLoadData, 12000)
      .hook([](auto real, CUlibrary* library, const void* code, CUjit_option*, void**, unsigned count,
               auto... rest) {
        fire(count > 0);
        return real(library, code, nullptr, nullptr, 0, rest...);
      });
}

FAULT(heap_only_grows, "stack.contexts", "The limit of a context's heap cannot be lowered") {
  CALL(cuCtxSetLimit, 3010).hook([](auto real, CUlimit limit, std::size_t value) {
    std::size_t now = 0;
    CALL(cuCtxGetLimit, 3010)(&now, limit);
    return fire(limit == CU_LIMIT_MALLOC_HEAP_SIZE && value < now) ? CUDA_SUCCESS : real(limit, value);
  });
}

FAULT(reset_does_nothing, "stack.contexts", "A reset leaves the primary context as it is") {
  CALL(cuDevicePrimaryCtxReset, 11000).hook([](auto, CUdevice) {
    fire();
    return CUDA_SUCCESS;
  });
}

}  // namespace cumatrix::faults
