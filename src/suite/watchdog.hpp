#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace cumatrix::suite {

/// Calls `bark`, on a thread of its own, if it is still alive after `patience`.
class Watchdog {
public:
  Watchdog(std::chrono::milliseconds patience, std::function<void()> bark)
      : m_thread([this, patience, bark = std::move(bark)] {
          std::unique_lock lock(m_mutex);
          if (!m_wake.wait_for(lock, patience, [this] { return m_dismissed; })) bark();
        }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  ~Watchdog() {
    {
      const std::lock_guard lock(m_mutex);
      m_dismissed = true;
    }
    m_wake.notify_one();
    m_thread.join();
  }

private:
  std::mutex m_mutex;
  std::condition_variable m_wake;
  bool m_dismissed = false;
  std::thread m_thread;
};

}  // namespace cumatrix::suite
