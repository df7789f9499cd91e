#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Paths convert to and from std::string as UTF-8 on every host. Failures throw SystemError.
namespace cumatrix {

using Path = std::filesystem::path;

/// The file's bytes, or nothing if there is no such file.
std::optional<std::string> read_file(const Path& path);

/// Reads a file that the user named. Absent, unreadable or over `limit` bytes: InputError.
std::string read_input_file(const Path& path, std::size_t limit);

/// Hands the file to `consume` a piece at a time.
void read_file_in_pieces(const Path& path, const std::function<void(std::string_view)>& consume);

/// A file that appears whole, on commit(), or not at all, even if we are killed. Makes the parent
/// folders, follows a symbolic link, and keeps the permissions of the file that it replaces.
class AtomicFile {
public:
  explicit AtomicFile(const Path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();
  /// Where the bytes are until then.
  const Path& temporary() const { return m_temporary; }

private:
  Path m_path;
  Path m_temporary;
  int m_descriptor = -1;
};

/// Through AtomicFile; a device or pipe such as /dev/stdout is written directly.
void write_file(const Path& path, std::string_view bytes);
void append_to_file(const Path& path, std::string_view bytes);

/// Regular files at any depth, sorted by their generic spelling.
std::vector<Path> files_under(const Path& folder);

/// The files that `glob` matches from `folder`, sorted. `*` stays within a name, and `**` is any folders.
std::vector<Path> files_matching(const Path& folder, std::string_view glob);

/// A new folder, removed with all in it on destruction.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return m_path; }

private:
  Path m_path;
};

}  // namespace cumatrix
