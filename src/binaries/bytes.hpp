#pragma once

#include <cstdint>
#include <string_view>

#include "cumatrix/binaries/directory.hpp"

// Little-endian fields, with every offset checked. All throw Malformed.
namespace cumatrix::binaries {

/// The file may be right, but it is more than we read.
class OverLimit : public Malformed {
public:
  using Malformed::Malformed;
};

inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset)
    throw Malformed("one of its tables is cut short");
  return bytes.substr(offset, count);
}

inline std::uint64_t number_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  const char* field = slice(bytes, offset, width).data();
  std::uint64_t value = 0;
  while (width-- > 0) value = value << 8 | static_cast<unsigned char>(field[width]);
  return value;
}

inline std::uint64_t u8(std::string_view bytes, std::uint64_t offset) {
  return number_at(bytes, offset, 1);
}
inline std::uint64_t u16(std::string_view bytes, std::uint64_t offset) {
  return number_at(bytes, offset, 2);
}
inline std::uint64_t u32(std::string_view bytes, std::uint64_t offset) {
  return number_at(bytes, offset, 4);
}
inline std::uint64_t u64(std::string_view bytes, std::uint64_t offset) {
  return number_at(bytes, offset, 8);
}

/// Up to its NUL.
inline std::string_view text_at(std::string_view table, std::uint64_t offset) {
  const auto end = offset < table.size() ? table.find('\0', offset) : std::string_view::npos;
  if (end == std::string_view::npos) throw Malformed("a name lies outside its table");
  return table.substr(offset, end - offset);
}

}  // namespace cumatrix::binaries
