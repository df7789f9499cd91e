#include "index/fetch_ranges.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/hash.hpp"

namespace cumatrix::index {
namespace {

constexpr std::uint64_t k_first_piece = 72 << 10;
constexpr int k_most_range_requests = 5;

bool refuses_range(int status) {
  return status == 400 || status == 405 || status == 416 || status == 501;
}

/// Reads a wheel backwards until it has the directory. Lives as long as a request of its own.
class DirectoryFetch : public std::enable_shared_from_this<DirectoryFetch> {
public:
  DirectoryFetch(Http& http, Request request, std::string sha256,
                 std::function<void(binaries::Directory)> on_directory, OnUnreadable on_unreadable)
      : m_http(http),
        m_request(std::move(request)),
        m_sha256(std::move(sha256)),
        m_on_directory(std::move(on_directory)),
        m_on_unreadable(std::move(on_unreadable)) {}

  /// `size` is 0 if it is not known.
  void ask_for_end(std::uint64_t size) {
    ask(size == 0 ? fmt::format("-{}", k_first_piece)
                  : fmt::format("{}-{}", size - std::min(size, k_first_piece), size - 1));
  }

private:
  void ask(const std::string& range) {
    if (++m_requests > k_most_range_requests) return m_on_unreadable(k_no_ranges);
    Request request = m_request;
    request.headers = {"Range: bytes=" + range};
    request.on_response = [self = shared_from_this(), range](Response& response) {
      self->take(response, range);
    };
    m_http.get(std::move(request));
  }

  void take(Response& response, const std::string& range) {
    if (response.status == 206) return take_piece(response);
    if (response.status == 200 && !response.declined) {
      check_whole(response.body);
      m_size = response.body.size();
      m_end = std::move(response.body);
      return read();
    }
    if (response.status != 200 && !refuses_range(response.status))
      throw BadResponse::of_status(response.status);
    // Some servers refuse or ignore only ranges that count from the end, and a listed size may be wrong.
    const bool may_serve_others = m_requests == 1 && (range.starts_with('-') || response.status == 416);
    may_serve_others ? ask("0-0") : m_on_unreadable(k_no_ranges);
  }

  void check_whole(const std::string& body) const {
    if (m_sha256.empty() ? body.find("PK\5\6") == body.npos : sha256(body) != m_sha256)
      throw BadResponse("sent something else than the listed wheel");
  }

  void take_piece(Response& response) {
    const auto range = response.range();
    if (!range) return m_on_unreadable(k_no_ranges);
    if (range->last - range->first + 1 != response.body.size())
      throw BadResponse("sent a part of a file that was cut off");
    if (response.body.size() == range->size) check_whole(response.body);
    if (range->size != m_size) m_end.clear();
    m_size = range->size;
    if (range->last + 1 != m_size - m_end.size()) {
      m_end.clear();
      return ask_for_end(m_size);
    }
    m_end.insert(0, response.body);
    read();
  }

  void read() {
    const auto start = m_size - m_end.size();
    auto wanted = start;
    std::optional<binaries::Directory> directory;
    try {
      directory = binaries::Directory::read(m_size, [&](std::uint64_t offset, std::uint64_t count) {
        wanted = offset;
        return offset < start ? std::string_view() : std::string_view(m_end).substr(offset - start, count);
      });
    } catch (const binaries::Malformed& fault) {
      return m_on_unreadable(fault.what());
    }
    if (directory) return m_on_directory(std::move(*directory));
    if (start - wanted > binaries::Directory::k_limit) return m_on_unreadable("its zip directory is damaged");
    ask(fmt::format("{}-{}", wanted, start - 1));
  }

  Http& m_http;
  Request m_request;
  std::string m_sha256;
  std::function<void(binaries::Directory)> m_on_directory;
  OnUnreadable m_on_unreadable;
  int m_requests = 0;
  std::uint64_t m_size = 0;
  std::string m_end;  ///< The wheel's last bytes.
};

}  // namespace

void fetch_directory(Http& http, const Address& index, const DistributionFile& wheel,
                     std::function<void(binaries::Directory)> on_directory, OnUnreadable on_unreadable,
                     OnFailure on_failure) {
  Request request{.url = wheel.url,
                  .index = index,
                  .limit = binaries::Directory::k_limit,
                  .on_failure = std::move(on_failure)};
  request.whole_limit = k_first_piece;
  request.can_wait = true;
  std::make_shared<DirectoryFetch>(http, std::move(request), wheel.sha256, std::move(on_directory),
                                   std::move(on_unreadable))
      ->ask_for_end(wheel.size.value_or(0));
}

void fetch_member(Http& http, const Address& index, const DistributionFile& wheel,
                  const binaries::Member& member, const Path& path,
                  std::function<void(binaries::MemberInFile)> on_member, OnUnreadable on_unreadable,
                  OnFailure on_failure) {
  Request request{
      .url = wheel.url,
      .index = index,
      .headers = {fmt::format("Range: bytes={}-{}", member.offset, member.offset + member.span - 1)},
      .limit = member.span + k_first_piece,
      .destination = [path] { return path; },
      .on_failure = std::move(on_failure)};
  request.whole_limit = k_first_piece;
  request.on_response = [member, path, on_member = std::move(on_member),
                         on_unreadable = std::move(on_unreadable)](Response& response) {
    if (response.declined || refuses_range(response.status)) return on_unreadable(k_no_ranges);
    if (!response.file) throw BadResponse::of_status(response.status);
    const auto range = response.range();
    if (response.status == 206 &&
        (!range || range->first > member.offset || range->last + 1 < member.offset + member.span))
      return on_unreadable(k_no_ranges);
    response.file->commit();
    on_member({path, member, response.status == 206 ? range->first : 0});
  };
  http.get(std::move(request));
}

}  // namespace cumatrix::index
