#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// A wheel's zip directory. It is read here because libzip does not tell where a member lies, and a request
// for that member alone needs to know.
namespace cumatrix::binaries {

/// Bytes that are not what they claim to be. what() is a clause: "its symbol table lies past its end".
class Malformed : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct Member {
  std::string path;  ///< In the archive.
  std::uint32_t crc = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  ///< Of its header.
  std::uint64_t span = 0;    ///< From there to the next member: what it costs to fetch.
  int method = 0;            ///< 0 is stored, and 8 deflated.
  std::string key;           ///< installed_path(), in lower case.

  /// From site-packages: without NAME.data/purelib/ or platlib/. Scripts and the like are under ".data/".
  std::string installed_path() const;
  std::string_view filename() const;
  /// By its name: .so, .so.1, .pyd or .dll.
  bool is_library() const;
  bool operator==(const Member&) const = default;
};

struct Directory {
  static constexpr std::uint64_t k_limit = 64 << 20;

  std::vector<Member> members;  ///< The files, without folders, in the order of their keys.

  /// Sets the members' keys, and sorts them.
  static Directory of(std::vector<Member> members);
  /// Gives that many bytes from an offset, or fewer if it has not got them. They last until its next call.
  using Reader = std::function<std::string_view(std::uint64_t offset, std::uint64_t count)>;
  /// Of an archive of `size` bytes. Nothing as soon as `read` falls short. Throws Malformed.
  static std::optional<Directory> read(std::uint64_t size, const Reader& read);

  /// For caches and recordings. parse() throws Malformed.
  std::string to_string() const;
  static Directory parse(std::string_view text);
};

}  // namespace cumatrix::binaries
