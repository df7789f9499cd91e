#include "suite/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <stdexcept>

namespace cumatrix::suite {
namespace {

constexpr std::size_t k_largest_spare = std::size_t{16} << 20;

/// Allocations by size. Freeing one would wait for the whole device.
struct SpareAllocations {
  std::mutex mutex;
  std::multimap<std::size_t, CUdeviceptr> by_size;
};

std::size_t allocation_size(std::size_t size) {
  const std::size_t whole = size + 2 * Buffer::k_guard;
  return whole > k_largest_spare ? whole : std::bit_ceil(whole);
}

CUdeviceptr take_allocation(Gpu& gpu, std::size_t size) {
  auto& spares = gpu.kept<SpareAllocations>();
  const std::lock_guard lock(spares.mutex);
  if (const auto spare = spares.by_size.extract(size)) return spare.mapped();
  CUdeviceptr allocation = 0;
  driver().mem_alloc(&allocation, size);
  return allocation;
}

}  // namespace

Buffer::Buffer(Context& context, std::size_t size)
    : m_context(context), m_size(size), m_allocation(take_allocation(context.gpu(), allocation_size(size))) {
  poison();
}

Buffer::Buffer(Context& context, ByteView contents) : Buffer(context, contents.size()) {
  write(contents);
}

Buffer::~Buffer() {
  const std::size_t size = allocation_size(m_size);
  if (size > k_largest_spare) {
    m_driver.mem_free.attempt(m_allocation);
  } else if (std::uncaught_exceptions() == 0) {
    // After a failure, work that writes here may still be queued.
    auto& spares = m_context.gpu().kept<SpareAllocations>();
    const std::lock_guard lock(spares.mutex);
    spares.by_size.emplace(size, m_allocation);
  }
}

void Buffer::poison() {
  driver().memset_d8_async(m_allocation, k_poison, m_size + 2 * k_guard, m_context.stream());
  m_context.wait();
}

void Buffer::write(ByteView bytes, std::size_t offset) {
  if (offset + bytes.size() > m_size) throw std::logic_error("a write beyond a buffer");
  if (bytes.empty()) return;
  driver().memcpy_htod_async(address() + offset, bytes.data(), bytes.size(), m_context.stream());
  m_context.wait();
}

Bytes Buffer::read() const {
  // A copy to pageable memory blocks, with no deadline, until earlier work is done.
  m_context.wait();
  Bytes whole(m_size + 2 * k_guard);
  driver().memcpy_dtoh_async(whole.data(), m_allocation, whole.size(), m_context.stream());
  m_context.wait();
  static const Bytes k_untouched(k_guard, k_poison);
  for (const bool after : {false, true}) {
    const std::string change =
        first_difference(k_untouched, ByteView(whole).subspan(after ? k_guard + m_size : 0, k_guard));
    if (!change.empty()) {
      throw Failure(
          fmt::format("the guard {} a buffer of {} bytes: {}", after ? "after" : "before", m_size, change));
    }
  }
  return {whole.begin() + k_guard, whole.end() - k_guard};
}

void Buffer::expect(ByteView expected, std::string_view what) const {
  m_context.expect_bytes(expected, read(), what);
}

}  // namespace cumatrix::suite
