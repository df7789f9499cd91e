// A driver whose GPU is host memory. It does enough for stack.machine and memory.copies to pass, so that
// the shim and prove.py are tested with no GPU. Any other call succeeds and does nothing.
//
// It is an H100 unless told: MOCK_NAME, MOCK_CUDA, MOCK_DRIVER (as NVML), and MOCK_ATTRIBUTE_<number> for
// each attribute. With MOCK_EXCLUSIVE, one process at a time has a context, and locks that file. MOCK_CUBIN
// gets the last cubin loaded.

#include <cuda.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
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

int told_or(const std::string& variable, int otherwise) {
  const char* told = std::getenv(variable.c_str());
  return told ? static_cast<int>(std::strtol(told, nullptr, 10)) : otherwise;
}

CUresult lock_context(int operation) {
  const char* path = std::getenv("MOCK_EXCLUSIVE");
  if (!path) return CUDA_SUCCESS;
  static const int k_file = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  return flock(k_file, operation) == 0 ? CUDA_SUCCESS : CUDA_ERROR_DEVICE_UNAVAILABLE;
}

CUresult load(void** module, const char* image) {
  *module = static_cast<void*>(module);
  const char* path = std::getenv("MOCK_CUBIN");
  if (path && std::memcmp(image, ELFMAG, SELFMAG) == 0) std::ofstream(path).write(image, sizeof(Elf64_Ehdr));
  return CUDA_SUCCESS;
}

CUresult name(char* text, int size) {
  const char* told = std::getenv("MOCK_NAME");
  std::snprintf(text, size, "%s", told ? told : "Mock H100");
  return CUDA_SUCCESS;
}

CUresult attribute(int* value, CUdevice_attribute which) {
  const int usual = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
                        ? 9
                        : which != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
  *value = told_or("MOCK_ATTRIBUTE_" + std::to_string(which), usual);
  return CUDA_SUCCESS;
}

CUresult nothing() {
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  *version = told_or("MOCK_CUDA", 13000);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return give<1>(count);
}

CUresult cuGetProcAddress_v2(const char* symbol, void** address, int, cuuint64_t,
                             CUdriverProcAddressQueryResult*) {
  // Each takes only the leading arguments that it needs. A name also serves the symbols that start with it.
  static const std::map<std::string_view, void*> k_entries{
      {"cuGetProcAddress", entry(cuGetProcAddress_v2)},
      {"cuDriverGetVersion", entry(cuDriverGetVersion)},
      {"cuDeviceGetCount", entry(cuDeviceGetCount)},
      {"cuDeviceGetName", entry(name)},
      {"cuDeviceGetAttribute", entry(attribute)},
      {"cuDevicePrimaryCtxRetain", entry([] { return lock_context(LOCK_EX | LOCK_NB); })},
      {"cuDevicePrimaryCtxRelease", entry([] { return lock_context(LOCK_UN); })},
      {"cuModuleLoadData", entry(load)},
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

// NOLINTBEGIN(readability-identifier-naming): NVML's own names.
extern "C" int nvmlInitWithFlags(unsigned) {
  return std::getenv("MOCK_DRIVER") ? 0 : 1;
}

extern "C" int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "%s", std::getenv("MOCK_DRIVER"));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
