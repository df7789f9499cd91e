#include "suite/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/library.hpp"
#include "cumatrix/base/system.hpp"

namespace cumatrix::suite {
namespace {

constexpr int k_oldest_driver = 12000;
constexpr int k_first_per_thread_version = 7000;

Driver open_driver(StreamFlavour flavour) {
  const SharedLibrary library(host().os == Os::windows ? "nvcuda.dll" : "libcuda.so.1");
  const std::string file = library.path().string();

  const auto get_version =
      reinterpret_cast<PFN_cuDriverGetVersion_v2020>(library.symbol("cuDriverGetVersion"));
  int version = 0;
  const CUresult result = get_version ? get_version(&version) : CUDA_ERROR_NOT_FOUND;
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    throw SystemError(fmt::format("{} is the CUDA Toolkit's stub, not a driver", file));
  }
  if (result != CUDA_SUCCESS) {
    throw SystemError(fmt::format("{} gives no version (error {})", file, static_cast<int>(result)));
  }
  if (version < k_oldest_driver) {
    throw SystemError(
        fmt::format("{} supports CUDA {}; 12.0 or later is needed", file, cuda_version_text(version)));
  }

  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(library.symbol("cuGetProcAddress_v2"));
  if (!get_address) throw SystemError(fmt::format("{} lacks cuGetProcAddress_v2", file));

  const bool per_thread = flavour == StreamFlavour::per_thread;
  return {library.path(), version, [&](const char* symbol, int pinned) {
            // Per-thread forms came with 7.0, and keep the signature that the symbol had by then.
            const int asked = per_thread ? std::max(pinned, k_first_per_thread_version) : pinned;
            const cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
            void* address = nullptr;
            CUdriverProcAddressQueryResult status{};
            return get_address(symbol, &address, asked, flags, &status) == CUDA_SUCCESS ? address : nullptr;
          }};
}

}  // namespace

void EntryPoint::fail(CUresult result) const {
  throw DriverError(address
                        ? fmt::format("{} returned {}", symbol, owner->describe(result))
                        : fmt::format("the driver lacks {} of CUDA {}", symbol, cuda_version_text(version)),
                    result);
}

Driver::Driver(Path path, int cuda_version, const Resolver& resolve)
    : m_path(std::move(path)), m_cuda_version(cuda_version) {
  const auto bind = [&](EntryPoint& entry, const char* symbol, int version) {
    entry = {this, symbol, version, version <= cuda_version ? resolve(symbol, version) : nullptr};
    m_entries.push_back(&entry);
  };
#define CUMATRIX_BIND(member, symbol, version) bind(member, #symbol, version);
  CUMATRIX_DRIVER_ENTRIES(CUMATRIX_BIND)
#undef CUMATRIX_BIND
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const bool named = get_error_name.attempt(result, &name) == CUDA_SUCCESS && name;
  return fmt::format("{} ({})", named ? name : "an unknown error", static_cast<int>(result));
}

int Driver::attribute(CUdevice_attribute which, CUdevice device) const {
  int value = 0;
  device_get_attribute(&value, which, device);
  return value;
}

const Driver& driver(StreamFlavour flavour) {
  if (flavour == StreamFlavour::per_thread) {
    static const Driver per_thread = open_driver(flavour);
    return per_thread;
  }
  static const Driver legacy = open_driver(flavour);
  return legacy;
}

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace cumatrix::suite
