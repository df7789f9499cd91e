#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "suite/context.hpp"

namespace cumatrix::suite {

enum class MemoryKind { pageable, device, pinned, registered, managed, pool, mapped };
std::string_view name_of(MemoryKind kind);

/// Memory of any kind. It owns nothing.
struct Region {
  MemoryKind kind = MemoryKind::device;
  CUdeviceptr address = 0;       ///< For kernels, and for copies that infer their direction.
  std::uint8_t* host = nullptr;  ///< Set if it lives in host memory.
  std::size_t size = 0;

  Region part(std::size_t offset, std::size_t length) const {
    return {kind, address + offset, host ? host + offset : nullptr, length};
  }
};

/// Owns driver objects, and destroys them in the opposite order. If an exception ends it, it first
/// waits for the device, which may still be using them.
class Resources {
public:
  explicit Resources(Context& context) : m_context(context) {}
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;
  ~Resources();

  /// Runs `entry` on the arguments at the end.
  template <typename Function, typename... Arguments>
  void defer(const Function& entry, Arguments... arguments) {
    m_undo.emplace_back([&entry, arguments...] { entry.attempt(arguments...); });
  }

  Region allocate(MemoryKind kind, std::size_t size);
  CUstream stream(unsigned flags = CU_STREAM_NON_BLOCKING);
  CUevent event(unsigned flags = CU_EVENT_DISABLE_TIMING);
  CUmemoryPool pool(const CUmemPoolProps& properties);
  CUmodule module(const void* image);
  CUgraph graph();
  CUgraphExec instantiate(CUgraph graph);
  /// What `enqueue` puts on `stream`. The capture ends even if that throws.
  CUgraph capture(CUstream stream, const std::function<void()>& enqueue);

  /// Virtual memory, in multiples of mapping_granularity().
  CUdeviceptr reserve(std::size_t size);
  CUmemGenericAllocationHandle create(std::size_t size, const CUmemAllocationProp& properties);
  /// `memory`, readable and writable, at a range of its own.
  Region map(CUmemGenericAllocationHandle memory, std::size_t size);

private:
  const Driver& m_driver = driver();
  Context& m_context;
  std::vector<std::function<void()>> m_undo;
  std::vector<Bytes> m_host_memory;
};

/// The device that the suite tests.
constexpr CUdevice k_device = 0;
constexpr CUmemLocation k_on_device{CU_MEM_LOCATION_TYPE_DEVICE, k_device};
constexpr std::size_t k_kib = 1024;
constexpr std::size_t k_mib = k_kib * k_kib;
constexpr std::size_t k_gib = k_mib * k_kib;

CUcontext current_context();
CUmemPoolProps pool_properties();
CUmemAllocationProp mapping_properties();
std::size_t mapping_granularity();
void set_access(CUdeviceptr address, std::size_t size, CUmemAccess_flags flags,
                CUmemLocation from = k_on_device);

/// These three are ordered on the context's stream, and done when they return.
void upload(Context& context, const Region& region, ByteView bytes);
void poison(Context& context, const Region& region);
Bytes download(Context& context, const Region& region);

/// Throws Failure unless a call that was tried gave `expected`.
void expect_result(CUresult expected, CUresult actual, std::string_view what);

}  // namespace cumatrix::suite
