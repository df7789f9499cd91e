#include "run/cache/zip_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "cumatrix/base/system.hpp"

namespace cumatrix::run {
namespace {

constexpr std::size_t k_stream_buffer = 1 << 19;
constexpr std::string_view k_member_mark = "PK\3\4";

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

class ZipStream {
public:
  explicit ZipStream(GrowingFile& file) : m_file(file) { inflateInit2(&m_inflater, -MAX_WBITS); }
  ZipStream(const ZipStream&) = delete;
  ZipStream& operator=(const ZipStream&) = delete;
  ~ZipStream() { inflateEnd(&m_inflater); }

  /// Fewer at the end.
  std::string take(std::size_t count) {
    std::string bytes;
    while (bytes.size() < count && fill()) bytes += take_some(count - bytes.size());
    return bytes;
  }

  /// Steps over the 12 to 24 bytes in which a member's sizes may follow it.
  bool find_member() {
    std::string mark = take(k_member_mark.size());
    for (int i = 0; i < 6 && mark != k_member_mark; ++i) mark = take(k_member_mark.size());
    return mark == k_member_mark;
  }

  bool copy(std::uint64_t size, const std::function<void(std::string_view)>& write) {
    while (size > 0 && fill()) {
      const auto piece = take_some(size);
      write(piece);
      size -= piece.size();
    }
    return size == 0;
  }

  bool inflate_member(const std::function<void(std::string_view)>& write) {
    int status = inflateReset(&m_inflater);
    while (status == Z_OK && fill()) {
      m_inflater.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(m_rest.data()));
      m_inflater.avail_in = static_cast<uInt>(m_rest.size());
      m_inflater.next_out = reinterpret_cast<Bytef*>(m_out.get());
      m_inflater.avail_out = k_stream_buffer;
      status = inflate(&m_inflater, Z_NO_FLUSH);
      m_rest.remove_prefix(m_rest.size() - m_inflater.avail_in);
      write({m_out.get(), k_stream_buffer - m_inflater.avail_out});
    }
    return status == Z_STREAM_END;
  }

private:
  bool fill() {
    if (m_rest.empty()) m_rest = {m_in.get(), m_file.read(m_in.get(), k_stream_buffer)};
    return !m_rest.empty() && !interrupted();
  }

  std::string_view take_some(std::uint64_t most) {
    const auto piece = m_rest.substr(0, most);
    m_rest.remove_prefix(piece.size());
    return piece;
  }

  GrowingFile& m_file;
  z_stream m_inflater{};
  std::unique_ptr<char[]> m_in{new char[k_stream_buffer]};
  std::unique_ptr<char[]> m_out{new char[k_stream_buffer]};
  std::string_view m_rest;
};

}  // namespace

void GrowingFile::grew(const Path& path, std::uint64_t size) {
  const std::lock_guard lock(m_mutex);
  if (m_path.empty()) {
    m_file.emplace(path.string(), disk::File::Mode::read);
    m_path = path;
  }
  m_ended = m_ended || path.native() != m_path.native();
  if (!m_ended) m_size = size;
  if (m_ended || m_size - m_position >= k_stream_buffer / 2) m_changed.notify_one();
}

void GrowingFile::end() {
  const std::lock_guard lock(m_mutex);
  m_ended = true;
  m_changed.notify_one();
}

std::size_t GrowingFile::read(char* to, std::size_t most) {
  std::unique_lock lock(m_mutex);
  m_changed.wait(lock, [&] { return m_ended || m_position < m_size; });
  most = std::min<std::uint64_t>(most, m_size - m_position);
  lock.unlock();
  const std::size_t count = most > 0 && m_file ? m_file->read(to, most) : 0;
  lock.lock();
  m_position += count;
  return count;
}

StreamedMembers unzip_stream(GrowingFile& file,
                             const std::function<std::string(const std::string&)>& path_for) {
  constexpr std::size_t k_header_size = 26;
  constexpr unsigned k_encrypted = 1, k_sizes_follow = 8, k_stored = 0, k_deflated = 8;
  StreamedMembers members;
  ZipStream stream(file);
  while (stream.find_member()) {
    const std::string header = stream.take(k_header_size);
    if (header.size() < k_header_size) break;
    const auto field = [&](std::size_t at, std::size_t size) {
      return little_endian(header.substr(at, size));
    };
    const auto flags = field(2, 2), method = field(4, 2), size = field(14, 4);
    const std::string name = stream.take(field(22, 2));
    stream.take(field(24, 2));
    const bool size_is_known = (flags & k_sizes_follow) == 0 && size != UINT32_MAX;
    if ((flags & k_encrypted) != 0 || (method != k_deflated && (method != k_stored || !size_is_known))) break;

    std::optional<disk::File> out;
    StreamedMember ignored;
    StreamedMember* member = &ignored;
    if (!name.ends_with('/')) {
      const std::string path = path_for(name);
      if (path.empty()) break;
      out.emplace(path, disk::File::Mode::create);
      member = &(members[path] = {});
    }
    const auto write = [&](std::string_view bytes) {
      if (!out || bytes.empty()) return;
      out->write(bytes);
      member->size += bytes.size();
      member->checksum = static_cast<std::uint32_t>(
          crc32_z(member->checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
    };
    if (!(method == k_stored ? stream.copy(size, write) : stream.inflate_member(write))) break;
  }
  return members;
}

}  // namespace cumatrix::run
