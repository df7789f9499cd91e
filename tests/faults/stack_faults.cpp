#include <cstdint>
#include <cstdio>
#include <cstring>

#include "fault.hpp"

namespace cumatrix::faults {
namespace {

/// Passes each look-up of `wanted` to `body(look_up, version, flags, address)`.
template <typename Body>
void hook_look_up(std::string_view wanted, Body body) {
  CALL(cuGetProcAddress, 12000)
      .hook([=](auto real, const char* symbol, void** address, int version, cuuint64_t flags, auto status) {
        const auto look_up = [&](int as_version, cuuint64_t with_flags) {
          return real(symbol, address, as_version, with_flags, status);
        };
        return symbol == wanted ? body(look_up, version, flags, address) : look_up(version, flags);
      });
}

void ignore_per_thread_flag(std::string_view symbol) {
  hook_look_up(symbol, [](auto look_up, int version, cuuint64_t flags, void**) {
    fire(flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    return look_up(version, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
  });
}

void misreport(CUdevice_attribute attribute, int wrong) {
  CALL(cuDeviceGetAttribute, 2000)
      .hook([=](auto real, int* value, CUdevice_attribute which, CUdevice device) {
        const CUresult result = real(value, which, device);
        if (fire(result == CUDA_SUCCESS && which == attribute && *value != wrong)) *value = wrong;
        return result;
      });
}

bool is_fatbin(const void* image) {
  return std::memcmp(image, "\x50\xED\x55\xBA", 4) == 0;
}

bool is_ptx(const void* image) {
  return !is_fatbin(image) && std::memcmp(image, "\177ELF", 4) != 0;
}

}  // namespace

FAULT(get_device_old_abi, "stack.entry-points", "cuCtxGetDevice of 13.0 has the old ABI, without a context") {
  CALL(cuCtxGetDevice, 13000).hook([](auto, CUdevice* device, CUcontext) {
    fire();
    return CALL(cuCtxGetDevice, 2000)(device);
  });
}

FAULT(synchronize_old_abi, "stack.entry-points",
      "cuCtxSynchronize of 13.0 has the old ABI, without a context") {
  CALL(cuCtxSynchronize, 13000).hook([](auto, CUcontext) {
    fire();
    return CALL(cuCtxSynchronize, 2000)();
  });
}

FAULT(create_context_old_abi, "stack.entry-points",
      "cuCtxCreate of 12.5 reads its arguments as that of 3.2 does") {
  CALL(cuCtxCreate, 12050).hook([](auto, CUcontext* made, auto* parameters, unsigned flags, CUdevice) {
    fire();
    return CALL(cuCtxCreate, 3020)(made, reinterpret_cast<std::uintptr_t>(parameters), flags);
  });
}

FAULT(look_up_ignores_version, "stack.entry-points", "Asking for cuStreamGetCtx of 12.5 gives that of 9.2") {
  hook_look_up("cuStreamGetCtx", [](auto look_up, int version, cuuint64_t flags, void**) {
    return look_up(fire(version >= 12050) ? 9020 : version, flags);
  });
}

FAULT(look_up_gives_null, "stack.entry-points", "Asking for cuMemcpyPeerAsync succeeds and gives null") {
  hook_look_up("cuMemcpyPeerAsync", [](auto, int, cuuint64_t, void** address) {
    fire();
    *address = nullptr;
    return CUDA_SUCCESS;
  });
}

FAULT(per_thread_fill_is_legacy, "stack.entry-points",
      "The per-thread cuMemsetD2D16Async is the legacy one") {
  ignore_per_thread_flag("cuMemsetD2D16Async");
}

FAULT(per_thread_launch_is_legacy, "launch.default-streams",
      "The per-thread cuLaunchKernelEx is the legacy one") {
  ignore_per_thread_flag("cuLaunchKernelEx");
}

FAULT(clusters_denied, "stack.capabilities", "The device denies that it launches clusters") {
  misreport(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0);
}

FAULT(shared_memory_understated, "stack.capabilities",
      "The device admits to 99 KiB of shared memory a block") {
  misreport(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 99 * 1024);
}

FAULT(pools_denied, "memory.pools", "The device denies that it has memory pools") {
  misreport(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0);
}

FAULT(tensor_maps_denied, "tma.encode", "The device denies that it has tensor maps") {
  misreport(CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 0);
}

FAULT(another_gpu, "stack.machine", "The GPU is a T4 by name") {
  CALL(cuDeviceGetName, 2000).hook([](auto, char* name, int size, CUdevice) {
    fire();
    std::snprintf(name, size, "Tesla T4");
    return CUDA_SUCCESS;
  });
}

FAULT(stale_driver_library, "stack.driver", "libcuda is of CUDA 12.4, older than the kernel's driver") {
  CALL(cuDriverGetVersion, 2020).hook([](auto real, int* version) {
    const CUresult result = real(version);
    if (fire(*version > 12040)) *version = 12040;
    return result;
  });
}

FAULT(total_memory_in_32_bits, "stack.driver", "cuMemGetInfo cuts the total to 32 bits") {
  CALL(cuMemGetInfo, 3020).hook([](auto real, std::size_t* free, std::size_t* total) {
    const CUresult result = real(free, total);
    if (fire(result == CUDA_SUCCESS && *total > UINT32_MAX)) *total &= UINT32_MAX;
    return result;
  });
}

FAULT(own_ptx_refused, "stack.code-forms", "PTX of the driver's own CUDA is refused as too new") {
  CALL(cuModuleLoadData, 2000).hook([](auto real, CUmodule* module, const void* image) {
    return fire(is_ptx(image)) ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : real(module, image);
  });
}

FAULT(newer_ptx_misdiagnosed, "stack.code-forms", "PTX that is too new is called invalid") {
  CALL(cuModuleLoadData, 2000).hook([](auto real, auto... arguments) {
    const CUresult result = real(arguments...);
    return fire(result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) ? CUDA_ERROR_INVALID_PTX : result;
  });
}

FAULT(fatbin_refused, "stack.code-forms", "A fatbin is an invalid image to cuLibraryLoadData") {
  CALL(cuLibraryLoadData, 12000).hook([](auto real, CUlibrary* library, const void* image, auto... rest) {
    return fire(is_fatbin(image)) ? CUDA_ERROR_INVALID_IMAGE : real(library, image, rest...);
  });
}

FAULT(loading_always_lazy, "stack.loading-modes", "The loading mode is lazy whatever was asked for") {
  CALL(cuModuleGetLoadingMode, 11070).hook([](auto real, CUmoduleLoadingMode* mode) {
    const CUresult result = real(mode);
    if (fire(*mode != CU_MODULE_LAZY_LOADING)) *mode = CU_MODULE_LAZY_LOADING;
    return result;
  });
}

FAULT(linker_drops_cubins, "stack.linking", "The linker takes a cubin and drops it") {
  CALL(cuLinkAddData, 6050).hook([](auto real, CUlinkState state, CUjitInputType kind, auto... rest) {
    return fire(kind == CU_JIT_INPUT_CUBIN) ? CUDA_SUCCESS : real(state, kind, rest...);
  });
}

FAULT(single_byte_fill_ignored, "stack.self-test", "A fill of one byte at an odd address does nothing") {
  CALL(cuMemsetD8Async, 3020)
      .hook([](auto real, CUdeviceptr to, unsigned char value, std::size_t size, CUstream stream) {
        return fire(size == 1 && to % 2 == 1) ? CUDA_SUCCESS : real(to, value, size, stream);
      });
}

}  // namespace cumatrix::faults
