#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/index/client.hpp"
#include "index/address.hpp"

namespace cumatrix::index {

/// A response that cannot be believed. what() completes "SERVER ...": "sent a page that was cut off".
class BadResponse : public std::runtime_error {
public:
  enum class Retry { no, yes };

  explicit BadResponse(const std::string& what, Retry retry = Retry::yes)
      : std::runtime_error(what), m_retry(retry) {}
  /// For a status that the caller has no use for.
  static BadResponse of_status(int status);

  bool worth_retrying() const { return m_retry == Retry::yes; }

private:
  Retry m_retry;
};

/// Bytes `first` to `last` of a file of `size`.
struct ContentRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint64_t size = 0;
};

struct Response {
  int status = 0;
  std::string url;                             ///< After redirects.
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  bool delimited = false;                      ///< The protocol would have shown a body that was cut short.
  std::string body;
  /// Where the body is instead, for a 200 to a request with a `destination`. Not yet committed.
  std::unique_ptr<AtomicFile> file;
  std::string file_sha256;
  bool declined = false;  ///< We hung up on a body over Request::whole_limit.

  /// Empty when absent.
  std::string header(const std::string& name) const;
  /// Nothing unless its Content-Range is valid.
  std::optional<ContentRange> range() const;
};

struct Request {
  std::string url;
  Address index;  ///< Credentials, its own or netrc's, go to this origin alone.
  std::vector<std::string> headers;
  std::uint64_t limit = 0;  ///< Of the decoded body.
  bool compressed = false;
  std::function<Path()> destination;  ///< If set, asked where to stream the body of a 200.
  OnGrowth on_growth;                 ///< Of that body; may be empty.
  /// If set, a 206 goes to the destination too, and a 200 of more bytes than this is declined.
  std::optional<std::uint64_t> whole_limit;
  bool can_wait = false;  ///< It leaves room for the requests that a resolution waits for.
  /// Gets any whole response but a redirect. Throws BadResponse to refuse it.
  std::function<void(Response&)> on_response;
  /// Called instead when no response was accepted.
  std::function<void(const std::string& reason)> on_failure;
};

/// GET requests over one libcurl multi handle, with redirects, time-outs and retries.
class Http {
public:
  explicit Http(const Options& options);
  ~Http();

  /// Only queues it; callbacks run inside wait(), and may queue more.
  void get(Request request);
  /// Returns when a request has ended, or after a tenth of a second.
  void wait();
  /// Gives servers that were given up on a whole budget again.
  void forgive();

  Progress progress() const;

private:
  class Queue;
  std::unique_ptr<Queue> m_queue;
};

}  // namespace cumatrix::index
