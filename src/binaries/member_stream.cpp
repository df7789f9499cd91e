#include "binaries/member_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binaries/bytes.hpp"

namespace cumatrix::binaries {
namespace {

[[noreturn]] void does_not_unpack() {
  throw Malformed(std::string(k_does_not_unpack));
}

}  // namespace

MemberStream::MemberStream(std::ifstream& file, const MemberInFile& place)
    : m_file(file), m_member(place.member), m_start(place.member.offset - place.base) {
  if (m_member.method != 0 && m_member.method != Z_DEFLATED)
    throw OverLimit(fmt::format("it is packed by zip's method {}, not by deflate", m_member.method));
  if (inflateInit2(&m_zlib, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

MemberStream::~MemberStream() {
  inflateEnd(&m_zlib);
}

void MemberStream::read_packed(char* out, std::size_t count) {
  if (count == 0 || count > m_packed_left || !m_file.read(out, static_cast<std::streamsize>(count)))
    does_not_unpack();
  m_packed_left -= count;
}

void MemberStream::rewind() {
  m_file.clear();
  m_file.seekg(static_cast<std::streamoff>(m_start));
  m_packed_left = m_member.span;
  std::string header(30, '\0');
  read_packed(header.data(), header.size());
  if (!header.starts_with("PK\3\4")) does_not_unpack();
  header.resize(u16(header, 26) + u16(header, 28));
  read_packed(header.data(), header.size());
  inflateReset(&m_zlib);
  m_zlib.avail_in = 0;
  m_given = m_crc = 0;
}

void MemberStream::read(char* out, std::size_t count) {
  if (m_member.method == 0) read_packed(out, count);
  m_zlib.next_out = reinterpret_cast<Bytef*>(out);
  m_zlib.avail_out = m_member.method == 0 ? 0 : static_cast<uInt>(count);
  while (m_zlib.avail_out > 0) {
    if (m_zlib.avail_in == 0 && m_packed_left > 0) {
      m_packed.resize(std::min<std::uint64_t>({m_packed_left, count, 64 << 10}));
      read_packed(m_packed.data(), m_packed.size());
      m_zlib.next_in = reinterpret_cast<Bytef*>(m_packed.data());
      m_zlib.avail_in = static_cast<uInt>(m_packed.size());
    }
    const int status = inflate(&m_zlib, Z_NO_FLUSH);
    if (status != Z_OK && (status != Z_STREAM_END || m_zlib.avail_out > 0)) does_not_unpack();
  }
  m_crc = crc32(m_crc, reinterpret_cast<const Bytef*>(out), static_cast<uInt>(count));
  m_given += count;
  if (m_given == m_member.size && m_crc != m_member.crc) does_not_unpack();
}

}  // namespace cumatrix::binaries
