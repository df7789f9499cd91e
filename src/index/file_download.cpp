#include "index/file_download.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/disk.hpp"
#include "cumatrix/base/hash.hpp"
#include "index/page.hpp"

namespace cumatrix::index {
namespace {

bool is_distribution(const std::string& filename) {
  return std::ranges::any_of(std::array{".whl", ".tar.gz", ".tar.xz", ".zip"},
                             [&](const char* ending) { return filename.ends_with(ending); });
}

}  // namespace

FileDownload::FileDownload(WantedFile wanted, Source& source, Services& services)
    : m_wanted(std::move(wanted)), m_source(source), m_services(services) {
  const std::string& digest = m_wanted.sha256;
  if (!is_distribution(m_wanted.filename) || m_wanted.filename.find_first_of("/\\:") != std::string::npos ||
      checked_sha256(digest) != digest) {
    throw InputError(
        {}, fmt::format("the plan's entry for {} is not a wheel's name and SHA-256", m_wanted.filename));
  }
  const bool reachable = !services.options.offline && !services.replay;
  m_cached =
      services.cache.wheel_path(digest.empty() ? sha256(m_wanted.index.key()) : digest, m_wanted.filename);
  m_result.path = m_wanted.folder.empty() ? m_cached : m_wanted.folder / m_wanted.filename;
  // A copy with no hash to hold it against is used only when there is no other.
  if (std::error_code ignored;
      std::filesystem::is_regular_file(m_cached, ignored) && (!digest.empty() || !reachable)) {
    const Path held = disk::link(m_cached.string(), m_result.path.string()) ? m_result.path : m_cached;
    if (const auto found = sha256_of_file(held); digest.empty() || found == digest) {
      m_result = {.state = State::ready, .path = held, .sha256 = found};
      if (m_wanted.on_ready) m_wanted.on_ready(m_result);
      return;
    }
  }
  if (!reachable) {
    end(State::failed, services.replay ? "it is not in the cache, and a recording holds no files"
                                       : "it is not in the cache, and --offline is set");
  }
}

bool FileDownload::advance(bool may_start) {
  if (m_result.state != State::waiting || m_requested) {
    return m_result.state == State::waiting;
  }
  if (m_ask_again) {
    if (std::chrono::steady_clock::now() < *m_ask_again) return true;
    m_ask_again.reset();
    m_source.ask_again(m_wanted.project);
  }
  // The cache's copy of the page may be older than the plan, or hold signed links that have expired.
  const Answer<Listing>& page = m_source.listing(m_wanted.project);
  m_source.revalidate(m_wanted.project);
  if (page.state == State::failed) {
    m_result = {.state = State::failed, .reason = page.reason};
  } else if (page.state != State::waiting) {
    const auto files = page.value ? page.value->files() : std::span<const DistributionFile>();
    const auto file = std::find_if(files.begin(), files.end(), [&](const DistributionFile& listed) {
      return listed.filename == m_wanted.filename &&
             (listed.sha256 == m_wanted.sha256 || listed.sha256.empty() || m_wanted.sha256.empty());
    });
    const auto has_the_name = [&](const DistributionFile& listed) {
      return listed.filename == m_wanted.filename;
    };
    if (file != files.end()) {
      if (may_start) request(*file);
    } else if (std::any_of(files.begin(), files.end(), has_the_name)) {
      doubt_absence("it is now listed with another SHA-256");
    } else {
      doubt_absence("it is no longer listed");
    }
  }
  return m_result.state == State::waiting;
}

void FileDownload::request(const DistributionFile& file) {
  m_requested = true;
  const auto self = shared_from_this();
  fetch_file(
      m_services.http, m_source.address(),
      {.url = file.url, .sha256 = m_wanted.sha256.empty() ? file.sha256 : m_wanted.sha256, .size = file.size},
      m_result.path, m_wanted.on_growth,
      [self](const std::optional<std::string>& digest) {
        if (digest) {
          self->arrive(*digest);
        } else {
          self->doubt_absence("it is listed, but no longer served");
        }
      },
      [self](const std::string& reason) { self->end(State::failed, reason); });
}

void FileDownload::arrive(const std::string& digest) {
  m_result.state = State::ready;
  m_result.sha256 = digest;
  if (m_result.path != m_cached) {
    disk::make_private_folder(m_cached.parent_path().string());
    disk::remove_all(m_cached.string());
    disk::link(m_result.path.string(), m_cached.string());
  }
  if (m_wanted.on_ready) m_wanted.on_ready(m_result);
}

/// The plan saw the file, and one node of a CDN may be a moment behind another.
void FileDownload::doubt_absence(const std::string& reason) {
  constexpr int k_most_doubts = 3;
  if (m_doubts == k_most_doubts) return end(State::absent, reason);
  m_ask_again =
      std::chrono::steady_clock::now() + m_services.options.retry_budget / 200 * (1 << 2 * m_doubts++);
  m_requested = false;
}

void FileDownload::end(State state, const std::string& reason) {
  m_result = {.state = state, .reason = m_source.failure(m_wanted.filename, reason)};
}

Download FileDownload::result() const {
  if (m_result.state == State::waiting) {
    return {.state = State::failed,
            .reason = m_source.failure(m_wanted.filename, "the download was interrupted")};
  }
  return m_result;
}

}  // namespace cumatrix::index
