#pragma once

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>

#include "cumatrix/base/hash.hpp"
#include "index/http.hpp"
#include "index/network_settings.hpp"

namespace cumatrix::index {

/// One request to one address and its response, on a libcurl easy handle.
class Exchange {
public:
  using Clock = std::chrono::steady_clock;

  /// Joins `multi` until it is destroyed. `request` must outlive it.
  Exchange(CURLM* multi, const Request& request, const Address& address, const NetworkSettings& settings);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  CURL* handle() const { return m_handle.get(); }
  /// When it began, or last received enough to count: a trickle does not keep it alive.
  Clock::time_point last_progress() const { return m_last_progress; }
  std::uint64_t received() const { return m_received; }
  /// Throws BadResponse, or SystemError for a body that could not be stored.
  Response finish(CURLcode result);

private:
  static std::size_t on_header(char* data, std::size_t size, std::size_t count, void* self);
  static std::size_t on_body(char* data, std::size_t size, std::size_t count, void* self);
  void configure_access(const Address& address, const NetworkSettings& settings);
  void take(std::string_view bytes);
  long info(CURLINFO what) const;

  CURLM* m_multi;
  const Request& m_request;
  bool m_has_proxy;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> m_headers;
  std::array<char, CURL_ERROR_SIZE> m_detail{};
  std::unique_ptr<CURL, void (*)(CURL*)> m_handle;
  Response m_response;
  std::optional<Sha256> m_hash;
  std::exception_ptr m_error;  ///< Carried past libcurl, which is C.
  std::uint64_t m_received = 0;
  Clock::time_point m_last_progress = Clock::now();
};

}  // namespace cumatrix::index
