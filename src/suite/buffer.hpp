#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "suite/context.hpp"

namespace cumatrix::suite {

constexpr std::uint8_t k_poison = 0xCD;

/// Device memory that starts as poison, between two guards. All its work is ordered on the context's
/// stream and is done when a call returns. Small ones come from a cache, so make them freely.
class Buffer {
public:
  static constexpr std::size_t k_guard = 1024;  ///< Bytes on each side.

  Buffer(Context& context, std::size_t size);
  Buffer(Context& context, ByteView contents);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  /// A multiple of 256.
  CUdeviceptr address() const { return m_allocation + k_guard; }
  std::size_t size() const { return m_size; }

  void poison();
  void write(ByteView bytes, std::size_t offset = 0);
  /// The contents. Throws Failure if a guard has changed.
  Bytes read() const;
  /// Context::expect_bytes on read().
  void expect(ByteView expected, std::string_view what) const;

private:
  const Driver& m_driver = driver();  ///< For the destructor, as driver() may throw.
  Context& m_context;
  std::size_t m_size;
  CUdeviceptr m_allocation;
};

}  // namespace cumatrix::suite
