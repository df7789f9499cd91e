#pragma once

#include <zlib.h>

#include <fstream>

#include "cumatrix/binaries/read.hpp"

namespace cumatrix::binaries {

/// A member's bytes, unpacked as they are read. It never gives more than the directory says.
class MemberStream final : public Stream {
public:
  /// Both must outlive it. Throws Malformed.
  MemberStream(std::ifstream& file, const MemberInFile& place);
  MemberStream(const MemberStream&) = delete;
  MemberStream& operator=(const MemberStream&) = delete;
  ~MemberStream() override;

  std::uint64_t size() const override { return m_member.size; }
  void rewind() override;
  void read(char* out, std::size_t count) override;

private:
  void read_packed(char* out, std::size_t count);

  std::ifstream& m_file;
  const Member& m_member;
  std::uint64_t m_start;
  std::uint64_t m_packed_left = 0;
  std::uint64_t m_given = 0;
  uLong m_crc = 0;
  z_stream m_zlib{};
  std::string m_packed;
};

}  // namespace cumatrix::binaries
