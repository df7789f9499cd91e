#include "suite/launch/gate.hpp"

#include <atomic>

#include "cumatrix/base/system.hpp"

namespace cumatrix::suite {
namespace {

volatile std::uint32_t* words_of(const Region& region) {
  return reinterpret_cast<volatile std::uint32_t*>(region.host);
}

std::uint64_t in_nanoseconds(std::chrono::nanoseconds duration) {
  return duration.count();
}

}  // namespace

bool launches_block() {
  return environment_variable("CUDA_LAUNCH_BLOCKING") == "1";
}

void Gate::Closed::open() const {
  const bool gave_up = m_words[1] != 0;
  m_words[0] = 1;
  expect(!gave_up,
         "a call that must not wait for the device did, until the gate that held the device gave up");
}

Gate::Gate(Context& context, Resources& resources)
    : m_context(context),
      m_words(resources.allocate(MemoryKind::pinned, 4 * sizeof(std::uint32_t))),
      m_hold(context.kernel("launch", "hold")) {
  words_of(m_words)[2] = 1;
  context.kernel("memory", "write_pattern");
  context.kernel("memory", "step_bytes");
}

Gate::Closed Gate::close(CUstream stream, std::chrono::microseconds linger) {
  volatile std::uint32_t* words = words_of(m_words);
  words[0] = m_launches_block ? 1 : 0;
  words[1] = 0;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  m_context.launch(m_hold, {.stream = stream}, m_words.address, in_nanoseconds(linger), k_device_wait_limit);
  return Closed(words);
}

void Gate::delay(CUstream stream, std::chrono::microseconds duration) const {
  const CUdeviceptr always_open = m_words.address + 2 * sizeof(std::uint32_t);
  m_context.launch(m_hold, {.stream = stream}, always_open, in_nanoseconds(duration), k_device_wait_limit);
}

void Gate::expect_pending(CUresult query, std::string_view what) const {
  if (!m_launches_block) expect_result(CUDA_ERROR_NOT_READY, query, what);
}

}  // namespace cumatrix::suite
