#include "index/cache.hpp"

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/disk.hpp"
#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/index/client.hpp"

namespace cumatrix::index {
namespace {

// Entries are in the host's byte order, under its std::hash: on another host they are misses.
std::uint64_t checksum_of(std::string_view bytes) {
  return std::hash<std::string_view>{}(bytes);
}

class EntryWriter {
public:
  template <class Number>
  void number(Number value) {
    m_bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void text(std::string_view value) {
    number(static_cast<std::uint32_t>(value.size()));
    m_bytes += value;
  }
  void time(Timestamp value) { number<std::int64_t>(value.time_since_epoch().count()); }

  void save(const Path& path) {
    number(checksum_of(m_bytes));
    try {
      AtomicFile file(path);
      file.write(m_bytes);
      file.commit();
    } catch (const SystemError&) {
      return;  // A full or read-only cache costs only time.
    }
  }

private:
  std::string m_bytes;
};

/// Reads zeros and empty text once it has run out.
class EntryReader {
public:
  explicit EntryReader(const Path& path) {
    try {
      m_bytes = read_file(path).value_or("");
    } catch (const SystemError&) {
      return;
    }
    std::uint64_t checksum = 0;
    if (m_bytes.size() > sizeof checksum) {
      const std::string_view content(m_bytes.data(), m_bytes.size() - sizeof checksum);
      std::memcpy(&checksum, m_bytes.data() + content.size(), sizeof checksum);
      m_rest = checksum == checksum_of(content) ? content : std::string_view();
    }
  }

  bool has_more() const { return !m_rest.empty(); }

  template <class Number>
  Number number() {
    Number value{};
    if (const std::string_view bytes = take(sizeof value); bytes.size() == sizeof value) {
      std::memcpy(&value, bytes.data(), bytes.size());
    }
    return value;
  }
  std::string_view text() { return take(number<std::uint32_t>()); }
  Timestamp time() { return Timestamp(std::chrono::seconds(number<std::int64_t>())); }

private:
  std::string_view take(std::size_t count) {
    const std::string_view bytes = m_rest.substr(0, count);
    m_rest.remove_prefix(bytes.size());
    return bytes;
  }

  std::string m_bytes;
  std::string_view m_rest;
};

constexpr unsigned k_yanked = 1;
constexpr unsigned k_sidecar = 2;
constexpr unsigned k_sized = 4;
constexpr unsigned k_dated = 8;

constexpr auto k_text_fields = {&DistributionFile::filename,      &DistributionFile::url,
                                &DistributionFile::sha256,        &DistributionFile::requires_python,
                                &DistributionFile::yanked_reason, &DistributionFile::sidecar_sha256};

void write_entry(EntryWriter& out, const DistributionFile& file) {
  out.number<unsigned>((file.yanked ? k_yanked : 0) | (file.has_sidecar ? k_sidecar : 0) |
                       (file.size ? k_sized : 0) | (file.upload_time ? k_dated : 0));
  for (const auto field : k_text_fields) {
    out.text(file.*field);
  }
  if (file.size) {
    out.number(*file.size);
  }
  if (file.upload_time) {
    out.time(*file.upload_time);
  }
}

void read_entry(EntryReader& in, DistributionFile& file) {
  const auto flags = in.number<unsigned>();
  file.yanked = (flags & k_yanked) != 0;
  file.has_sidecar = (flags & k_sidecar) != 0;
  for (const auto field : k_text_fields) {
    file.*field = in.text();
  }
  if ((flags & k_sized) != 0) {
    file.size = in.number<std::uint64_t>();
  }
  if ((flags & k_dated) != 0) {
    file.upload_time = in.time();
  }
}

}  // namespace

bool PageStamp::is_fresh() const {
  const auto age = now() - fetched;
  return age.count() >= 0 && age < lifetime;
}

// The number changes with the layout of an entry, so that two versions of cumatrix can share the folder.
Path open_cache(const Path& cache_folder) {
  Path folder =
      std::filesystem::absolute(cache_folder.empty() ? default_cache_folder() : cache_folder) / "v1";
  disk::make_private_folder(folder.string());  // Pages hold signed links.
  return folder;
}

const Path& Cache::folder() const {
  if (m_folder.empty()) m_folder = open_cache(m_given);
  return m_folder;
}

std::optional<CachedPage> Cache::page(std::string_view key) const {
  EntryReader in(folder() / "pages" / sha256(key));
  if (!in.has_more()) {
    return std::nullopt;
  }
  CachedPage page;
  page.stamp.fetched = in.time();
  page.stamp.lifetime = std::chrono::seconds(in.number<std::int64_t>());
  page.stamp.condition = in.text();
  if (in.has_more()) {
    page.files.emplace().reserve(in.number<std::uint16_t>());
    while (in.has_more()) {
      read_entry(in, page.files->emplace_back());
    }
  }
  return page;
}

void Cache::store_page(std::string_view key, const PageStamp& stamp, const Listing* listing) const {
  EntryWriter out;
  out.time(stamp.fetched);
  out.number<std::int64_t>(stamp.lifetime.count());
  out.text(stamp.condition);
  if (listing) {
    out.number(static_cast<std::uint16_t>(listing->files().size()));  // Only a hint for the reader.
    for (const DistributionFile& file : listing->files()) {
      write_entry(out, file);
    }
  }
  out.save(folder() / "pages" / sha256(key));
}

std::optional<std::string> Cache::metadata(std::string_view key,
                                           std::optional<std::chrono::seconds> max_age) const {
  EntryReader in(folder() / "metadata" / sha256(key));
  const Timestamp fetched = in.time();
  if (!in.has_more() || (max_age && !PageStamp{.fetched = fetched, .lifetime = *max_age}.is_fresh())) {
    return std::nullopt;
  }
  return std::string(in.text());
}

void Cache::store_metadata(std::string_view key, std::string_view text) const {
  EntryWriter out;
  out.time(now());
  out.text(text);
  out.save(folder() / "metadata" / sha256(key));
}

Path Cache::wheel_path(const std::string& digest, const std::string& filename) const {
  return folder() / "wheels" / digest / filename;
}

}  // namespace cumatrix::index
