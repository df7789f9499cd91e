#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/binaries/binary.hpp"
#include "cumatrix/binaries/directory.hpp"

namespace cumatrix::binaries {

/// Bytes that can only be read from the front, as those of a deflated member.
class Stream {
public:
  virtual ~Stream() = default;

  virtual std::uint64_t size() const = 0;
  virtual void rewind() = 0;
  /// Exactly the next `count` bytes, which must be within size(). Throws Malformed.
  virtual void read(char* out, std::size_t count) = 0;
};

/// In one pass, unless its tables lie far from both ends. Its first bytes tell the format, but for a `name`
/// that ends in .ptx. What is wrong with the bytes is the result's `fault`.
Binary read_binary(Stream& stream, std::string_view name);
Binary read_binary(std::string_view bytes, std::string_view name);

/// A member in a file that holds the wheel, or only the part of it that starts at `base`.
struct MemberInFile {
  Path file;
  Member member;
  std::uint64_t base = 0;
};

/// What is said of a member whose bytes do not unpack to its size and CRC.
inline constexpr std::string_view k_does_not_unpack = "it does not unpack";

/// On all cores, the largest first, within a fixed amount of memory.
std::vector<Binary> read_members(const std::vector<MemberInFile>& members);

/// What is known of one wheel.
struct Contents {
  std::shared_ptr<const Directory> directory;
  std::map<std::string, std::shared_ptr<const Binary>> binaries;  ///< By the member's path.

  /// For caches. parse() throws Malformed.
  std::string to_string() const;
  static Contents parse(std::string_view text);
};

/// Both throw Malformed for what is no zip file, and SystemError.
Directory read_directory(const Path& wheel);
/// Has each member that is a binary by its first bytes or a library by its name.
Contents read_wheel(const Path& wheel);

}  // namespace cumatrix::binaries
