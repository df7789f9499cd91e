// A libcuda.so.1 that stands before the real driver and plants the fault that CUMATRIX_FAULT names.
// The real driver is its dependency, under the name libcuda-real.so, so whatever is not defined here
// resolves to the driver's own: NVRTC and NVML, which also open libcuda.so.1, notice nothing.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "fault.hpp"

// Both ABIs are defined here under their own names.
#undef cuGetProcAddress
// NOLINTNEXTLINE(readability-identifier-naming): the driver's own name for it.
extern "C" CUresult cuGetProcAddress(const char* symbol, void** address, int version, cuuint64_t flags);

namespace cumatrix::faults {
namespace {

/// A symbol, its stream flavour, and the real address, which stands for the ABI: many versions find each.
using EntryKey = std::tuple<std::string, bool, void*>;

std::map<EntryKey, void*>& replacements() {
  static std::map<EntryKey, void*> table;
  return table;
}

[[noreturn]] void give_up(const std::string& reason) {
  std::fprintf(stderr, "driver shim: %s\n", reason.c_str());
  std::_Exit(2);
}

std::string chosen_name() {
  const char* name = std::getenv("CUMATRIX_FAULT");
  return name ? name : "";
}

void plant_chosen() {
  const std::string name = chosen_name();
  if (name.empty()) return;
  for (const Fault& fault : all_faults()) {
    if (fault.name == name) return fault.plant();
  }
  give_up("there is no fault named " + name);
}

void* after_hooks(const char* symbol, bool per_thread, void* real) {
  static std::once_flag planted;
  std::call_once(planted, plant_chosen);
  const auto found = replacements().find({symbol, per_thread, real});
  return found == replacements().end() ? real : found->second;
}

template <typename Pointer>
Pointer hooked_entry(const char* symbol, int version) {
  return reinterpret_cast<Pointer>(after_hooks(symbol, false, real_address(symbol, version)));
}

}  // namespace

std::vector<Fault>& all_faults() {
  static std::vector<Fault> faults;
  return faults;
}

bool fire(bool condition) {
  static std::once_flag logged;
  if (!condition) return false;
  std::call_once(logged, [] {
    if (const char* log = std::getenv("CUMATRIX_FAULT_LOG"))
      std::ofstream(log, std::ios::app) << chosen_name() << '\n';
  });
  return true;
}

void* real_address(const char* symbol, int version, bool per_thread) {
  static const auto look_up = [] {
    void* const driver = dlopen("libcuda-real.so", RTLD_NOW);
    void* const entry = driver ? dlsym(driver, "cuGetProcAddress_v2") : nullptr;
    if (!entry) give_up("libcuda-real.so is not a driver for CUDA 12.0 or later");
    return reinterpret_cast<PFN_cuGetProcAddress_v12000>(entry);
  }();
  // Per-thread forms came with 7.0.
  const int asked = per_thread ? std::max(version, 7000) : version;
  const cuuint64_t flags =
      per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
  void* address = nullptr;
  return look_up(symbol, &address, asked, flags, nullptr) == CUDA_SUCCESS ? address : nullptr;
}

void replace_entry(const char* symbol, int version, bool per_thread, void* replacement) {
  if (void* real = real_address(symbol, version, per_thread))
    replacements()[{symbol, per_thread, real}] = replacement;
}

}  // namespace cumatrix::faults

CUresult cuDriverGetVersion(int* version) {
  return cumatrix::faults::hooked_entry<PFN_cuDriverGetVersion_v2020>("cuDriverGetVersion", 2020)(version);
}

CUresult cuGetProcAddress_v2(const char* symbol, void** address, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  using namespace cumatrix::faults;
  const auto look_up = hooked_entry<PFN_cuGetProcAddress_v12000>("cuGetProcAddress", 12000);
  const CUresult result = look_up(symbol, address, version, flags, status);
  if (result != CUDA_SUCCESS || !*address) return result;
  if (std::string_view(symbol) == "cuGetProcAddress") {
    // The driver's own would take every later look-up around the shim.
    *address = version >= 12000 ? reinterpret_cast<void*>(&cuGetProcAddress_v2)
                                : reinterpret_cast<void*>(&cuGetProcAddress);
  } else {
    *address = after_hooks(symbol, (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0, *address);
  }
  return result;
}

CUresult cuGetProcAddress(const char* symbol, void** address, int version, cuuint64_t flags) {
  // The older ABI has no status, and tells of a missing symbol by its result.
  const CUresult result = cuGetProcAddress_v2(symbol, address, version, flags, nullptr);
  return result == CUDA_SUCCESS && !*address ? CUDA_ERROR_NOT_FOUND : result;
}
