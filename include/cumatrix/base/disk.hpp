#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"

// Work on whole trees of files. Names are plain text, which is quicker than Path over tens of thousands.
// Failures throw SystemError.
namespace cumatrix::disk {

struct Facts {
  enum class Kind { file, folder, other };

  Kind kind = Kind::other;
  std::uint64_t size = 0;
  unsigned permissions = 0;
  std::uint64_t owner = 0;
  std::int64_t modified = 0;  ///< In nanoseconds since 1970.
  std::int64_t changed = 0;   ///< The same for the inode. No program can set it, and a new link moves it.
};
inline constexpr std::int64_t k_second = 1'000'000'000;

/// Of the name itself, not of what it links to. Nothing if that cannot be had.
std::optional<Facts> facts_of(const std::string& path);

/// Of a file system, in bytes.
struct Space {
  std::uint64_t free = 0;
  std::uint64_t total = 0;
};
/// Nothing if the file system of `path` does not tell.
std::optional<Space> space_at(const std::string& path);

/// None if the folder cannot be listed.
std::vector<std::string> names_in(const std::string& folder);

/// Names from the folder, with `/` between their parts. A symbolic link counts as a file.
struct Contents {
  std::vector<std::string> files;
  std::vector<std::string> folders;  ///< Each after its parent.
};
Contents contents_of(const std::string& folder);

void make_folders(const std::string& path);
/// Makes the folder if need be, and closes it to other users. Does what it can.
void make_private_folder(const std::string& path);
/// Does what it can, and follows no link.
void remove_all(const std::string& path);

/// False if the two are on different file systems, `to` exists, or anything else is in the way.
bool link(const std::string& from, const std::string& to);
/// Shares the blocks where the file system can. `to` must not exist.
void copy(const std::string& from, const std::string& to);
void set_modified(const std::string& path, std::int64_t seconds);
/// For those who may read it.
void make_executable(const std::string& path);
void set_permissions(const std::string& path, unsigned permissions);
/// False also for an executable on a file system that is mounted with `noexec`.
bool may_execute(const std::string& path);

class File {
public:
  /// `create` empties what is there, and `overwrite` does not. Both make the file and its folders if need be.
  enum class Mode { read, create, overwrite };

  File(std::string path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// The number of bytes read; 0 at the end.
  std::size_t read(char* to, std::size_t most);
  void write(std::string_view bytes);

private:
  std::string m_path;
  int m_descriptor;
};

/// Any number of named locks between processes, in one file. They end with this object or with the process.
class Locks {
public:
  /// Makes the file if it is absent.
  explicit Locks(const std::string& path);
  Locks(const Locks&) = delete;
  Locks& operator=(const Locks&) = delete;
  ~Locks();

  /// False, at once, if another holds it. Ask only for a lock that this object does not hold.
  bool try_alone(std::string_view name) { return lock(name, true); }
  /// Waits while another holds it alone. One that this object holds alone becomes shared.
  void share(std::string_view name) { lock(name, false); }
  void release(std::string_view name);

private:
  static std::int64_t place_of(std::string_view name);
  bool lock(std::string_view name, bool alone);

  std::string m_path;
  int m_descriptor;
};

/// Calls `work` for each number below `count`, on up to a thread a core; each thread takes `batch` at a
/// time. Throws again the first exception.
void in_parallel(std::size_t count, std::size_t batch, const std::function<void(std::size_t)>& work);

}  // namespace cumatrix::disk
