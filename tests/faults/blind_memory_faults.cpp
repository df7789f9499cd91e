// Written from cuda.h alone, without sight of the checks.

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "fault.hpp"
#include "memo.hpp"

namespace cumatrix::faults {
namespace {

template <typename Value>
Value pointer_attribute(CUpointer_attribute attribute, CUdeviceptr pointer) {
  Value value{};
  CALL(cuPointerGetAttribute, 4000)(&value, attribute, pointer);
  return value;
}

/// Swaps the buffer id in `data` for the first that was seen for an allocation with the same start.
void give_first_buffer_id(void* data, CUdeviceptr pointer) {
  static Memo<CUdeviceptr, unsigned long long> ids;
  CUdeviceptr start = 0;
  if (!data || !ok(CALL(cuPointerGetAttribute, 4000)(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, pointer)))
    return;
  unsigned long long id = 0;
  std::memcpy(&id, data, sizeof id);
  if (id == 0) return;
  const unsigned long long first = ids.keep(start, id);
  if (fire(first != id)) std::memcpy(data, &first, sizeof first);
}

/// Makes a device the preferred location of managed memory that has none.
void prefer_device(CUdeviceptr start, std::size_t size, int device) {
  int preferred = 0;
  const CUresult asked = CALL(cuMemRangeGetAttribute, 8000)(
      &preferred, sizeof preferred, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, start, size);
  if (!ok(asked) || preferred != CU_DEVICE_INVALID) return;
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = device;
  fire(ok(CALL(cuMemAdvise, 12020)(start, size, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, location)));
}

}  // namespace

FAULT(blind_half_word_fill_drops_odd_column, "memory.*",
      "An asynchronous 16-bit fill of word-aligned rows goes by whole words and misses an odd last column") {
  CALL(cuMemsetD2D16Async, 3020)
      .hook([](auto real, CUdeviceptr to, std::size_t pitch, unsigned short value, std::size_t width,
               std::size_t height, CUstream stream) {
        const bool by_words = height > 1 && to % 4 == 0 && pitch % 4 == 0 && width > 1 && width <= pitch / 2;
        return real(to, pitch, value, width - fire(by_words && width % 2 == 1), height, stream);
      });
}

FAULT(blind_batch_copy_skips_repeated_source, "memory.*",
      "A batch of copies takes one with the source and size of the one before for a duplicate and skips it") {
  const auto body = [](auto real, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes, std::size_t count,
                       CUmemcpyAttributes* attributes, std::size_t* starts, std::size_t sets, auto... rest) {
    if (!to || !from || !sizes || !starts || sets == 0 || sets > count) {
      return real(to, from, sizes, count, attributes, starts, sets, rest...);
    }
    // Only copies inside the last set of attributes go, so every set still starts where it did. Copies of
    // up to 16 bytes stay, as they may be flags that something waits for.
    std::vector<CUdeviceptr> kept_to, kept_from;
    std::vector<std::size_t> kept_sizes;
    for (std::size_t i = 0; i < count; ++i) {
      if (i > starts[sets - 1] && from[i] == from[i - 1] && sizes[i] == sizes[i - 1] && sizes[i] > 16 &&
          to[i] != to[i - 1]) {
        continue;
      }
      kept_to.push_back(to[i]);
      kept_from.push_back(from[i]);
      kept_sizes.push_back(sizes[i]);
    }
    if (!fire(kept_to.size() < count)) return real(to, from, sizes, count, attributes, starts, sets, rest...);
    return real(kept_to.data(), kept_from.data(), kept_sizes.data(), kept_to.size(), attributes, starts, sets,
                rest...);
  };
  CALL(cuMemcpyBatchAsync, 12080).hook(body);
  CALL(cuMemcpyBatchAsync, 13000).hook(body);
}

FAULT(blind_tall_copy_stops_at_65535_rows, "memory.*",
      "A 2-D copy with gaps between its rows copies only the first 65,535 rows") {
  const auto body = [](auto real, const CUDA_MEMCPY2D* copy, auto... rest) {
    const bool tall = copy && copy->Height > 65535 && copy->WidthInBytes > 0 &&
                      (copy->srcPitch > copy->WidthInBytes || copy->dstPitch > copy->WidthInBytes);
    if (!fire(tall)) return real(copy, rest...);
    CUDA_MEMCPY2D shorter = *copy;
    shorter.Height = 65535;
    return real(&shorter, rest...);
  };
  CALL(cuMemcpy2D, 3020).hook(body);
  CALL(cuMemcpy2DAsync, 3020).hook(body);
  CALL(cuMemcpy2DUnaligned, 3020).hook(body);
}

FAULT(blind_trim_ignores_bytes_to_keep, "memory.*",
      "Trimming a pool gives back all of its free memory, whatever it was told to keep") {
  CALL(cuMemPoolTrimTo, 11020).hook([](auto real, CUmemoryPool pool, std::size_t keep) {
    const auto reserved = [pool] {
      cuuint64_t bytes = 0;
      CALL(cuMemPoolGetAttribute, 11020)(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes);
      return bytes;
    };
    const CUresult result = real(pool, keep);
    if (ok(result) && keep > 0) {
      const cuuint64_t kept = reserved();
      fire(ok(real(pool, 0)) && reserved() < kept);
    }
    return result;
  });
}

FAULT(blind_unset_advice_clears_location, "memory.*",
      "Taking the read-mostly advice off managed memory also takes off its preferred location") {
  const auto body = [](auto real, CUdeviceptr start, std::size_t size, CUmem_advise advice, auto where) {
    const CUresult result = real(start, size, advice, where);
    int preferred = CU_DEVICE_INVALID;
    if (ok(result) && advice == CU_MEM_ADVISE_UNSET_READ_MOSTLY &&
        ok(CALL(cuMemRangeGetAttribute, 8000)(&preferred, sizeof preferred,
                                              CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, start, size)) &&
        preferred != CU_DEVICE_INVALID) {
      fire(ok(real(start, size, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, where)));
    }
    return result;
  };
  CALL(cuMemAdvise, 8000).hook(body);
  CALL(cuMemAdvise, 12020).hook(body);
}

FAULT(blind_range_size_from_pointer, "memory.*",
      "A query of several attributes gives an inner pointer's range size as the bytes left after it") {
  CALL(cuPointerGetAttributes, 7000)
      .hook([](auto real, unsigned count, CUpointer_attribute* which, void** values, CUdeviceptr pointer) {
        const CUresult result = real(count, which, values, pointer);
        for (unsigned i = 0; ok(result) && i < count; ++i) {
          if (which[i] != CU_POINTER_ATTRIBUTE_RANGE_SIZE || !values[i]) continue;
          CUdeviceptr start = 0;
          if (!ok(CALL(cuPointerGetAttribute, 4000)(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                                    pointer))) {
            break;
          }
          auto& size = *static_cast<std::size_t*>(values[i]);
          if (fire(pointer > start && pointer - start < size)) size -= pointer - start;
        }
        return result;
      });
}

FAULT(blind_handle_found_only_at_start, "memory.*",
      "Asking for the handle behind a mapped address is refused unless the mapping starts there") {
  CALL(cuMemRetainAllocationHandle, 11000)
      .hook([](auto real, CUmemGenericAllocationHandle* handle, void* address) {
        const CUresult result = real(handle, address);
        const auto pointer = reinterpret_cast<CUdeviceptr>(address);
        CUdeviceptr start = 0;
        std::size_t size = 0;
        if (!fire(ok(result) && ok(CALL(cuMemGetAddressRange, 3020)(&start, &size, pointer)) &&
                  start != pointer)) {
          return result;
        }
        CALL(cuMemRelease, 10020)(std::exchange(*handle, 0));  // Only the reference that was just taken.
        return CUDA_ERROR_INVALID_VALUE;
      });
}

FAULT(blind_texture_depth_takes_row_mode, "memory.*",
      "A texture on a 3-D array treats coordinates beyond its depth by the address mode of its rows") {
  CALL(cuTexObjectCreate, 5000)
      .hook([](auto real, CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
               const CUDA_TEXTURE_DESC* wanted, const CUDA_RESOURCE_VIEW_DESC* view) {
        CUDA_ARRAY3D_DESCRIPTOR array{.Format = CU_AD_FORMAT_UNSIGNED_INT8};
        const bool differs = resource && wanted && resource->resType == CU_RESOURCE_TYPE_ARRAY &&
                             wanted->addressMode[2] != wanted->addressMode[1] &&
                             ok(CALL(cuArray3DGetDescriptor, 3020)(&array, resource->res.array.hArray)) &&
                             array.Depth > 0 &&
                             !(array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP));
        // Without normalized coordinates every mode but the border acts as a clamp.
        if (!fire(differs && ((wanted->flags & CU_TRSF_NORMALIZED_COORDINATES) ||
                              wanted->addressMode[1] == CU_TR_ADDRESS_MODE_BORDER ||
                              wanted->addressMode[2] == CU_TR_ADDRESS_MODE_BORDER))) {
          return real(texture, resource, wanted, view);
        }
        CUDA_TEXTURE_DESC changed = *wanted;
        changed.addressMode[2] = changed.addressMode[1];
        return real(texture, resource, &changed, view);
      });
}

FAULT(blind_batch_reuses_packed_layers, "memory.*",
      "The later copies of a 3D batch take padded source layers as packed") {
  const auto copy = [](auto real, std::size_t count, CUDA_MEMCPY3D_BATCH_OP* list, auto... rest) {
    if (!list || count < 2 || count > 65536) return real(count, list, rest...);
    std::vector<CUDA_MEMCPY3D_BATCH_OP> copies(list, list + count);
    for (std::size_t i = 1; i < count; ++i) {
      auto& op = copies[i];
      if (fire(op.src.type == CU_MEMCPY_OPERAND_TYPE_POINTER && op.extent.depth > 1 &&
               op.src.op.ptr.layerHeight > op.extent.height)) {
        op.src.op.ptr.layerHeight = op.extent.height;
      }
    }
    return real(count, copies.data(), rest...);
  };
  CALL(cuMemcpy3DBatchAsync, 12080).hook(copy);
  CALL(cuMemcpy3DBatchAsync, 13000).hook(copy);
}

FAULT(blind_watermarks_reset_together, "memory.*",
      "Resetting a pool's used watermark also resets its reserved watermark") {
  CALL(cuMemPoolSetAttribute, 11020)
      .hook([](auto real, CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
        const CUresult result = real(pool, attribute, value);
        if (!ok(result) || attribute != CU_MEMPOOL_ATTR_USED_MEM_HIGH) return result;
        cuuint64_t high = 0, current = 0, zero = 0;
        CALL(cuMemPoolGetAttribute, 11020)(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &high);
        CALL(cuMemPoolGetAttribute, 11020)(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &current);
        if (fire(high > current)) real(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &zero);
        return result;
      });
}

FAULT(blind_advice_skips_partial_page, "memory.*",
      "Advice for a range that ends inside a page does not reach that page") {
  const auto advise = [](auto real, CUdeviceptr start, std::size_t size, auto... rest) {
    constexpr std::size_t page = 4096;
    const std::size_t tail = (start + size) % page;
    return real(start, fire(size > page && tail != 0) ? size - tail : size, rest...);
  };
  CALL(cuMemAdvise, 8000).hook(advise);
  CALL(cuMemAdvise, 12020).hook(advise);
}

FAULT(blind_read_only_misses_last_mapping, "memory.*",
      "Making several writable mappings read-only in one call leaves the last one writable") {
  static std::mutex mutex;
  static std::map<CUdeviceptr, CUdeviceptr> start_by_end;
  CALL(cuMemMap, 10020).hook([](auto real, CUdeviceptr start, std::size_t size, auto... rest) {
    const CUresult result = real(start, size, rest...);
    const std::lock_guard lock(mutex);
    if (ok(result)) start_by_end[start + size] = start;
    return result;
  });
  CALL(cuMemSetAccess, 10020)
      .hook([](auto real, CUdeviceptr start, std::size_t size, const CUmemAccessDesc* access,
               std::size_t count) {
        CUdeviceptr last = 0;
        {
          const std::lock_guard lock(mutex);
          if (const auto found = start_by_end.find(start + size); found != start_by_end.end()) {
            last = found->second;
          }
        }
        unsigned long long flags = 0;
        const bool skip = last > start && access && count == 1 &&
                          access->flags == CU_MEM_ACCESS_FLAGS_PROT_READ &&
                          ok(CALL(cuMemGetAccess, 10020)(&flags, &access->location, last)) &&
                          flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        return real(start, fire(skip) ? last - start : size, access, count);
      });
}

FAULT(blind_pinned_2d_copy_returns_early, "memory.*",
      "cuMemcpy2D from the device to page-locked memory returns before the data arrives") {
  static std::atomic<bool> in_flight;
  CALL(cuMemcpy2D, 3020).hook([](auto real, const CUDA_MEMCPY2D* copy) {
    unsigned flags = 0;
    const bool early =
        copy && copy->Height > 1 && copy->srcMemoryType == CU_MEMORYTYPE_DEVICE &&
        copy->dstMemoryType == CU_MEMORYTYPE_HOST &&
        ok(CALL(cuMemHostGetFlags, 2030)(&flags, copy->dstHost)) &&
        pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, copy->srcDevice);
    if (!early || !ok(CALL(cuMemcpy2DAsync, 3020)(copy, CU_STREAM_LEGACY))) return real(copy);
    in_flight = fire();
    return CUDA_SUCCESS;
  });
  const auto release = [](auto real, auto pointer) {
    if (in_flight.exchange(false)) CALL(cuStreamSynchronize, 2000)(CU_STREAM_LEGACY);
    return real(pointer);
  };
  CALL(cuMemFree, 3020).hook(release);
  CALL(cuMemFreeHost, 2000).hook(release);
  CALL(cuMemHostUnregister, 4000).hook(release);
}

FAULT(blind_copy_one_row_high_stays_flat, "memory.*",
      "A 3-D copy that is one row high is taken for a linear copy, and moves only its first slice") {
  const auto body = [](auto real, const CUDA_MEMCPY3D* copy, auto... rest) {
    if (!copy || copy->Height != 1 || copy->Depth < 2 || copy->WidthInBytes == 0) return real(copy, rest...);
    CUDA_MEMCPY3D changed = *copy;
    changed.Depth = 1;
    const CUresult result = real(&changed, rest...);
    fire(ok(result));
    return result;
  };
  CALL(cuMemcpy3D, 3020).hook(body);
  CALL(cuMemcpy3DAsync, 3020).hook(body);
}

FAULT(blind_fill_of_minus_zero_clears, "memory.*",
      "A 32-bit fill of 4 KiB or more with the bits of minus zero takes the path for clearing memory") {
  const auto body = [](auto real, CUdeviceptr to, unsigned value, std::size_t count, auto... rest) {
    return real(to, fire(value == 0x80000000u && count >= 1024) ? 0u : value, count, rest...);
  };
  CALL(cuMemsetD32, 3020).hook(body);
  CALL(cuMemsetD32Async, 3020).hook(body);
}

FAULT(blind_buffer_id_outlives_its_buffer, "memory.*",
      "An allocation at the address of one that was freed reports the buffer id of the freed one") {
  CALL(cuPointerGetAttribute, 4000)
      .hook([](auto real, void* data, CUpointer_attribute attribute, CUdeviceptr pointer) {
        const CUresult result = real(data, attribute, pointer);
        if (ok(result) && attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID) give_first_buffer_id(data, pointer);
        return result;
      });
  CALL(cuPointerGetAttributes, 7000)
      .hook([](auto real, unsigned count, CUpointer_attribute* attributes, void** data, CUdeviceptr pointer) {
        const CUresult result = real(count, attributes, data, pointer);
        for (unsigned i = 0; ok(result) && i < count; ++i)
          if (attributes[i] == CU_POINTER_ATTRIBUTE_BUFFER_ID) give_first_buffer_id(data[i], pointer);
        return result;
      });
}

FAULT(blind_pool_threshold_cut_to_32_bits, "memory.*",
      "A pool's release threshold keeps only its low 32 bits") {
  CALL(cuMemPoolSetAttribute, 11020)
      .hook([](auto real, CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
        if (!value || attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return real(pool, attribute, value);
        cuuint64_t threshold = 0;
        std::memcpy(&threshold, value, sizeof threshold);
        if (fire(threshold > UINT32_MAX)) threshold &= UINT32_MAX;
        return real(pool, attribute, &threshold);
      });
}

FAULT(blind_border_colour_loses_alpha, "memory.*",
      "A texture's border colour keeps three channels, and its fourth reads as zero") {
  CALL(cuTexObjectCreate, 5000)
      .hook([](auto real, CUtexObject* made, const CUDA_RESOURCE_DESC* resource,
               const CUDA_TEXTURE_DESC* texture, const CUDA_RESOURCE_VIEW_DESC* view) {
        if (!texture || texture->borderColor[3] == 0.0f ||
            std::count(texture->addressMode, texture->addressMode + 3, CU_TR_ADDRESS_MODE_BORDER) == 0)
          return real(made, resource, texture, view);
        CUDA_TEXTURE_DESC changed = *texture;
        changed.borderColor[3] = 0.0f;
        const CUresult result = real(made, resource, &changed, view);
        fire(ok(result));
        return result;
      });
}

FAULT(blind_prefetch_sets_preferred_place, "memory.*",
      "A prefetch to a device makes it the preferred location of managed memory that had none") {
  CALL(cuMemPrefetchAsync, 8000)
      .hook([](auto real, CUdeviceptr start, std::size_t size, CUdevice device, CUstream stream) {
        const CUresult result = real(start, size, device, stream);
        if (ok(result) && device >= 0) prefer_device(start, size, device);
        return result;
      });
  CALL(cuMemPrefetchAsync, 12020)
      .hook([](auto real, CUdeviceptr start, std::size_t size, CUmemLocation location, auto... rest) {
        const CUresult result = real(start, size, location, rest...);
        if (ok(result) && location.type == CU_MEM_LOCATION_TYPE_DEVICE)
          prefer_device(start, size, location.id);
        return result;
      });
}

FAULT(blind_oblong_mipmap_ends_early, "memory.*",
      "The levels of an oblong mipmap that come after its shorter side has reached 1 are refused") {
  CALL(cuMipmappedArrayGetLevel, 5000)
      .hook([](auto real, CUarray* array, CUmipmappedArray mipmap, unsigned level) {
        CUarray found = nullptr;
        CUarray base = nullptr;
        CUDA_ARRAY3D_DESCRIPTOR shape{.Format = CU_AD_FORMAT_UNSIGNED_INT8};
        const bool known = array && level > 0 && level < 32 && ok(real(&found, mipmap, level)) &&
                           ok(real(&base, mipmap, 0)) && ok(CALL(cuArray3DGetDescriptor, 3020)(&shape, base));
        if (fire(known && shape.Height > 0 && shape.Width != shape.Height &&
                 (std::min(shape.Width, shape.Height) >> level) == 0))
          return CUDA_ERROR_INVALID_VALUE;
        return real(array, mipmap, level);
      });
}

FAULT(blind_handle_denies_it_is_shareable, "memory.*",
      "The properties of a physical allocation leave out the kinds of handle that it can be exported as") {
  CALL(cuMemGetAllocationPropertiesFromHandle, 10020)
      .hook([](auto real, CUmemAllocationProp* properties, CUmemGenericAllocationHandle handle) {
        const CUresult result = real(properties, handle);
        if (fire(ok(result) && properties->requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE))
          properties->requestedHandleTypes = CU_MEM_HANDLE_TYPE_NONE;
        return result;
      });
}

}  // namespace cumatrix::faults
