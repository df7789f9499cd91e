#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "suite/resources.hpp"

namespace cumatrix::suite {

/// How long a kernel waits for anything, in nanoseconds. Windows resets a display GPU after 2 s.
constexpr std::uint64_t k_device_wait_limit = 1'500'000'000;

/// Under CUDA_LAUNCH_BLOCKING nothing can be held back, and order is trivial.
bool launches_block();

/// Makes order testable. Work behind a closed gate cannot start, so whatever fails to wait for that
/// work is sure to overtake it. While it is closed, nothing may be freed and no kernel loaded, as both
/// wait for the device: the kernels of patterns.hpp are loaded beforehand.
class Gate {
public:
  /// Opens the gate when it goes out of scope, so that a failure leaves no kernel waiting.
  class Closed {
  public:
    explicit Closed(volatile std::uint32_t* words) : m_words(words) {}
    Closed(const Closed&) = delete;
    Closed& operator=(const Closed&) = delete;
    ~Closed() { m_words[0] = 1; }

    /// Throws Failure if the gate had given up, which means that some call blocked.
    void open() const;

  private:
    volatile std::uint32_t* m_words;
  };

  Gate(Context& context, Resources& resources);

  /// Holds `stream` until the gate opens, and for `linger` more. The last use must be over.
  [[nodiscard]] Closed close(CUstream stream,
                             std::chrono::microseconds linger = std::chrono::microseconds(100));
  /// Holds `stream` for a time. It may be captured.
  void delay(CUstream stream, std::chrono::microseconds duration) const;

  /// Throws Failure unless a query about work behind the closed gate says that it is not done.
  void expect_pending(CUresult query, std::string_view what) const;

private:
  Context& m_context;
  Region m_words;
  CUfunction m_hold;
  bool m_launches_block = launches_block();
};

}  // namespace cumatrix::suite
