#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/metadata.hpp"
#include "index/fetch.hpp"
#include "index/wheel_archive.hpp"

namespace cumatrix::index {
namespace {

constexpr std::uint64_t k_wheel_limit = 8ULL << 30;
// libzip begins by reading the last 64 KiB and a little. For most wheels this holds METADATA too.
constexpr std::uint64_t k_tail_size = 72 << 10;
constexpr std::size_t k_most_pieces = 6;

/// Keeps an endless body from filling the disk. The hash, not the listed size, says whether a file is right.
std::uint64_t limit_for(const DistributionFile& file) {
  return file.size && *file.size < k_wheel_limit ? *file.size + k_metadata_limit : k_wheel_limit;
}

void commit_checked(Response& response, const DistributionFile& file) {
  if (!response.file || (!file.sha256.empty() && response.file_sha256 != file.sha256)) {
    throw BadResponse("sent a file that does not have the listed SHA-256");
  }
  response.file->commit();
}

/// A sidecar with no hash may have lost requirements, or be another file's, and so cost a cell its
/// newest version. At any sign of that, the wheel decides.
bool looks_whole(const Response& sidecar, const DistributionFile& file) {
  const std::string& text = sidecar.body;
  if (!sidecar.delimited || (!text.ends_with('\n') && text.find("\n\n") == std::string::npos)) {
    return false;
  }
  try {
    const CoreMetadata metadata = CoreMetadata::parse(text);
    const auto wheel = WheelName::parse(file.filename);
    return wheel && metadata.fault.empty() && metadata.name == wheel->name &&
           metadata.version == wheel->version;
  } catch (const ParseError&) {
    return false;
  }
}

/// Tries the sidecar, then ranges of the wheel, then all of it. Lives as long as a request of its own.
class MetadataFetch : public std::enable_shared_from_this<MetadataFetch> {
public:
  MetadataFetch(Http& http, Address index, DistributionFile wheel,
                std::function<void(const std::string&)> on_text, OnFailure on_failure)
      : m_http(http),
        m_index(std::move(index)),
        m_wheel(std::move(wheel)),
        m_on_text(std::move(on_text)),
        m_on_failure(std::move(on_failure)) {}

  void start() { m_wheel.has_sidecar ? ask_for_sidecar() : ask_for_tail(); }

private:
  void ask_for_sidecar() {
    m_http.get(
        {.url = extend_path(m_wheel.url, ".metadata"),
         .index = m_index,
         .limit = k_metadata_limit,
         .compressed = true,
         .on_response = [self = shared_from_this()](Response& response) { self->take_sidecar(response); },
         .on_failure = m_on_failure});
  }

  void take_sidecar(const Response& response) {
    const bool hashed = !m_wheel.sidecar_sha256.empty();
    const bool gone = response.status == 403 || response.status == 404 || response.status == 410;
    if (gone || (response.status == 200 && !hashed && !looks_whole(response, m_wheel))) {
      ask_for_tail();
    } else if (response.status != 200) {
      throw BadResponse::of_status(response.status);
    } else if (hashed && sha256(response.body) != m_wheel.sidecar_sha256) {
      throw BadResponse("sent metadata that does not have the listed SHA-256");
    } else {
      deliver(response.body);
    }
  }

  void ask_for_tail() {
    if (m_wheel.size.value_or(0) > 0) {
      ask_for_wheel(
          fmt::format("{}-{}", *m_wheel.size - std::min(*m_wheel.size, k_tail_size), *m_wheel.size - 1));
    } else {
      ask_for_wheel(fmt::format("-{}", k_tail_size));
    }
  }

  /// All of it, if `range` is empty.
  void ask_for_wheel(const std::string& range) {
    const auto self = shared_from_this();
    Request request{.url = m_wheel.url,
                    .index = m_index,
                    .limit = limit_for(m_wheel),
                    .destination = [self] { return self->scratch_path(); },
                    .on_response = [self, range](Response& response) { self->take_wheel(response, range); },
                    .on_failure = m_on_failure};
    if (!range.empty()) {
      request.headers.push_back("Range: bytes=" + range);
    }
    m_http.get(std::move(request));
  }

  void take_wheel(Response& response, const std::string& range) {
    const int status = response.status;
    if (status == 200) {
      commit_checked(response, m_wheel);
      try {
        deliver(read_wheel_metadata(scratch_path()));
      } catch (const BadWheel& fault) {
        throw BadResponse(std::string("sent no usable wheel: ") + fault.what(),
                          m_wheel.sha256.empty() ? BadResponse::Retry::yes : BadResponse::Retry::no);
      }
    } else if (status == 206 && !range.empty()) {
      take_piece(response);
    } else if (!range.empty() && (status == 400 || status == 405 || status == 416 || status == 501)) {
      // Some CDNs refuse only ranges that count from the end; any other range tells us the size.
      ask_for_wheel(range.starts_with('-') ? "0-0" : "");
    } else {
      throw BadResponse::of_status(status);
    }
  }

  /// Whatever is wrong with the pieces, the whole wheel has a hash to settle it.
  void take_piece(Response& response) {
    if (!add_piece(response) || m_partial.pieces.size() > k_most_pieces) {
      ask_for_wheel("");
      return;
    }
    try {
      const auto found = read_wheel_metadata(m_partial);
      if (const auto* range = std::get_if<ByteRange>(&found)) {
        ask_for_wheel(fmt::format("{}-{}", range->first, range->last));
      } else {
        deliver(std::get<std::string>(found));
      }
    } catch (const BadWheel&) {
      ask_for_wheel("");
    }
  }

  bool add_piece(Response& response) {
    const auto range = response.range();
    if (!range || range->last - range->first + 1 != response.body.size()) {
      return false;
    }
    m_partial.size = range->size;
    return m_partial.pieces.emplace(range->first, std::move(response.body)).second;
  }

  Path scratch_path() {
    if (!m_scratch) {
      m_scratch.emplace();
    }
    return m_scratch->path() / "wheel";
  }

  void deliver(const std::string& text) {
    try {
      m_on_text(CoreMetadata::essentials(text));
    } catch (const ParseError&) {
      throw BadResponse("sent something else than metadata, such as a login page");
    }
  }

  Http& m_http;
  Address m_index;
  DistributionFile m_wheel;
  std::function<void(const std::string&)> m_on_text;
  OnFailure m_on_failure;
  PartialWheel m_partial;
  std::optional<TemporaryFolder> m_scratch;
};

}  // namespace

void fetch_metadata(Http& http, const Address& index, const DistributionFile& wheel,
                    std::function<void(const std::string&)> on_text, OnFailure on_failure) {
  std::make_shared<MetadataFetch>(http, index, wheel, std::move(on_text), std::move(on_failure))->start();
}

void fetch_file(Http& http, const Address& index, const DistributionFile& file, const Path& path,
                OnGrowth on_growth, std::function<void(std::optional<std::string>)> on_file,
                OnFailure on_failure) {
  const auto take = [file, on_file = std::move(on_file)](Response& response) {
    if (response.status == 200) {
      commit_checked(response, file);
      on_file(response.file_sha256);
    } else if (response.status == 404 || response.status == 410) {
      on_file(std::nullopt);
    } else {
      throw BadResponse::of_status(response.status);
    }
  };
  http.get({.url = file.url,
            .index = index,
            .limit = limit_for(file),
            .destination = [path] { return path; },
            .on_growth = std::move(on_growth),
            .on_response = take,
            .on_failure = std::move(on_failure)});
}

}  // namespace cumatrix::index
