// A driver whose GPU is host memory. It does enough for stack.machine and memory.copies to pass, so that
// the shim and prove.py are tested with no GPU. Any other call succeeds and does nothing.

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

namespace {

template <typename Function>
void* entry(Function function) {
  return reinterpret_cast<void*>(+function);
}

template <auto Value>
CUresult give(decltype(Value)* out) {
  *out = Value;
  return CUDA_SUCCESS;
}

CUresult copy(void* to, const void* from, std::size_t size) {
  std::memmove(to, from, size);
  return CUDA_SUCCESS;
}

CUresult fill(void* to, unsigned char value, std::size_t size) {
  std::memset(to, value, size);
  return CUDA_SUCCESS;
}

CUresult allocate(void** address, std::size_t size) {
  *address = std::aligned_alloc(256, (size + 255) / 256 * 256);
  return CUDA_SUCCESS;
}

CUresult release(void* address) {
  std::free(address);
  return CUDA_SUCCESS;
}

CUresult same_address(void** device, void* host) {
  *device = host;
  return CUDA_SUCCESS;
}

CUresult name(char* text, int size) {
  std::snprintf(text, size, "Mock H100");
  return CUDA_SUCCESS;
}

CUresult attribute(int* value, CUdevice_attribute which) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
               ? 9
               : which != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
  return CUDA_SUCCESS;
}

CUresult nothing() {
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  return give<13000>(version);
}

CUresult cuDeviceGetCount(int* count) {
  return give<1>(count);
}

CUresult cuGetProcAddress_v2(const char* symbol, void** address, int, cuuint64_t,
                             CUdriverProcAddressQueryResult*) {
  // Each takes only the leading arguments that it needs. A name also serves the symbols that start with it.
  static const std::map<std::string_view, void*> k_entries{{"cuGetProcAddress", entry(cuGetProcAddress_v2)},
                                                           {"cuDriverGetVersion", entry(cuDriverGetVersion)},
                                                           {"cuDeviceGetCount", entry(cuDeviceGetCount)},
                                                           {"cuDeviceGetName", entry(name)},
                                                           {"cuDeviceGetAttribute", entry(attribute)},
                                                           {"cuStreamCreate", entry(give<std::size_t{16}>)},
                                                           {"cuMemAlloc", entry(allocate)},
                                                           {"cuMemHostAlloc", entry(allocate)},
                                                           {"cuMemHostGetDevicePointer", entry(same_address)},
                                                           {"cuMemFree", entry(release)},
                                                           {"cuMemcpy", entry(copy)},
                                                           {"cuMemsetD8", entry(fill)}};
  *address = entry(nothing);
  for (const auto& [prefix, function] : k_entries) {
    if (std::string_view(symbol).starts_with(prefix)) *address = function;
  }
  return CUDA_SUCCESS;
}
