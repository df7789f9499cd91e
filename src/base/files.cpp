#include "cumatrix/base/files.hpp"

#include <fmt/format.h>
#include <uv.h>

#include <algorithm>
#include <limits>
#include <random>
#include <utility>

#include "base/file_call.hpp"
#include "base/os.hpp"
#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/disk.hpp"
#include "cumatrix/base/outputs.hpp"

namespace cumatrix {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t k_piece_size = 1 << 18;

/// The mode and size of what the path leads to; zeros if there is nothing.
uv_stat_t status_of(const Path& path, decltype(&uv_fs_stat) call = uv_fs_stat) {
  uv_fs_t request;
  const bool found = call(nullptr, &request, os::long_form(path).c_str(), nullptr) == 0;
  const uv_stat_t status = found ? request.statbuf : uv_stat_t{};
  uv_fs_req_cleanup(&request);
  return status;
}

bool is_kind(const uv_stat_t& status, unsigned kind) {
  return (status.st_mode & S_IFMT) == kind;
}

int open_file(const Path& path, int flags) {
  return file_call(uv_fs_open, os::long_form(path).c_str(), flags, 0666);
}

struct OpenFile {
  int descriptor;

  OpenFile(const Path& path, int flags) : descriptor(open_file(path, flags)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (descriptor >= 0) file_call(uv_fs_close, descriptor);
  }
};

/// Reads until the end, or until `consume` returns false. Returns 0 or an error code.
int read_pieces(const Path& path, const std::function<bool(std::string_view)>& consume) {
  const OpenFile file(path, UV_FS_O_RDONLY);
  if (file.descriptor < 0) return file.descriptor;
  const std::unique_ptr<char[]> piece(new char[k_piece_size]);
  const uv_buf_t buffer = uv_buf_init(piece.get(), k_piece_size);
  for (;;) {
    const int count = file_call(uv_fs_read, file.descriptor, &buffer, 1U, -1);
    if (count <= 0) return count;
    if (!consume({piece.get(), static_cast<std::size_t>(count)})) return 0;
  }
}

/// Returns 0, an error code, or UV_EFBIG past the limit. A pipe's size is known only by reading it.
int read_whole(const Path& path, std::size_t limit, std::string& bytes) {
  const auto size = status_of(path).st_size;
  if (size > limit) return UV_EFBIG;
  bytes.reserve(size);
  const int result =
      read_pieces(path, [&](std::string_view piece) { return bytes.append(piece).size() <= limit; });
  return bytes.size() > limit ? UV_EFBIG : result;
}

void make_parent_folders(const Path& path) {
  const Path parent = path.parent_path();
  if (!parent.has_relative_path() || is_kind(status_of(parent), S_IFDIR)) return;
  make_parent_folders(parent);
  const int result = file_call(uv_fs_mkdir, os::long_form(parent).c_str(), 0777);
  // Another process may have made it meanwhile.
  if (!is_kind(status_of(parent), S_IFDIR)) check_call(result, "make the folder", parent);
}

std::vector<Path> entries_of(const Path& folder) {
  uv_fs_t request;
  const int result = uv_fs_scandir(nullptr, &request, os::long_form(folder).c_str(), 0, nullptr);
  std::vector<Path> entries;
  for (uv_dirent_t entry; result > 0 && uv_fs_scandir_next(&request, &entry) == 0;)
    entries.push_back(folder / entry.name);
  uv_fs_req_cleanup(&request);
  check_call(result, "list", folder);
  return entries;
}

/// Links to folders are not followed, since they may lead in a circle.
void collect_files(const Path& folder, std::vector<std::string>& names) {
  for (const Path& entry : entries_of(folder)) {
    if (is_kind(status_of(entry, uv_fs_lstat), S_IFDIR)) {
      collect_files(entry, names);
    } else if (is_kind(status_of(entry), S_IFREG)) {
      names.push_back(entry.generic_string());
    }
  }
}

/// Unlike canonical(), this also follows a link to a file that is yet to be made.
Path behind_links(Path path) {
  std::error_code error;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, error); ++hops) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

/// Process ids repeat between containers that share a cache, so the name is random.
std::string unique_name() {
  std::random_device random;
  return fmt::format("cumatrix-{:08x}{:04x}", random(), random() & 0xffffU);
}

/// /dev/stdout counts even when it leads to a regular file, which the shell holds open.
bool is_stream(const Path& path) {
  const std::string name = path.generic_string();
  std::error_code error;
  return name.starts_with("/dev/std") || name.starts_with("/dev/fd/") || name.starts_with("/proc/self/fd/") ||
         fs::is_other(path, error);
}

}  // namespace

std::optional<std::string> read_file(const Path& path) {
  std::string bytes;
  const int result = read_whole(path, std::numeric_limits<std::size_t>::max(), bytes);
  if (result == UV_ENOENT || result == UV_ENOTDIR) return std::nullopt;
  check_call(result, "read", path);
  return bytes;
}

std::string read_input_file(const Path& path, std::size_t limit) {
  require_not_an_output(path);
  const Location location{.file = path.generic_string()};
  if (is_kind(status_of(path), S_IFDIR)) throw InputError(location, "this is a folder; wanted a file");
  std::string bytes;
  const int result = read_whole(path, limit, bytes);
  if (result == UV_ENOENT || result == UV_ENOTDIR) throw InputError(location, "no such file");
  if (result == UV_EFBIG) {
    const auto amount =
        limit % (1 << 20) == 0 ? fmt::format("{} MiB", limit >> 20) : fmt::format("{} bytes", limit);
    throw InputError(location, "the file is over the limit of " + amount);
  }
  if (result < 0) throw InputError(location, fmt::format("cannot read the file: {}", uv_strerror(result)));
  return bytes;
}

void read_file_in_pieces(const Path& path, const std::function<void(std::string_view)>& consume) {
  const int result = read_pieces(path, [&](std::string_view piece) {
    consume(piece);
    return true;
  });
  check_call(result, "read", path);
}

AtomicFile::AtomicFile(const Path& path)
    : m_path(behind_links(path)), m_temporary(m_path.parent_path() / ("." + unique_name() + ".tmp")) {
  const auto old = status_of(m_path);
  if (is_kind(old, S_IFDIR) || !m_path.has_filename()) fail_to("write", path, "it is a folder");
  make_parent_folders(m_path);
  m_descriptor = open_file(m_temporary, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
  check_call(m_descriptor, "write", path);
  if (old.st_mode != 0) file_call(uv_fs_fchmod, m_descriptor, static_cast<int>(old.st_mode & 0777));
}

AtomicFile::~AtomicFile() {
  if (m_descriptor >= 0) file_call(uv_fs_close, m_descriptor);
  if (!m_temporary.empty()) file_call(uv_fs_unlink, os::long_form(m_temporary).c_str());
}

void AtomicFile::write(std::string_view bytes) {
  write_all(m_descriptor, bytes, m_path);
}

void AtomicFile::commit() {
  check_call(file_call(uv_fs_close, std::exchange(m_descriptor, -1)), "write", m_path);
  os::replace_file(m_temporary, m_path);
  m_temporary.clear();
}

void write_file(const Path& path, std::string_view bytes) {
  if (is_stream(path)) {
    write_all(OpenFile(path, UV_FS_O_WRONLY | UV_FS_O_APPEND).descriptor, bytes, path);
    return;
  }
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void append_to_file(const Path& path, std::string_view bytes) {
  make_parent_folders(path);
  write_all(OpenFile(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_APPEND).descriptor, bytes, path);
}

std::vector<Path> files_under(const Path& folder) {
  std::vector<std::string> names;
  collect_files(folder, names);
  std::sort(names.begin(), names.end());
  return {names.begin(), names.end()};
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const Path parent = fs::temp_directory_path(error);
  if (error) throw SystemError("cannot make a temporary folder: TMPDIR or TEMP names no folder");
  m_path = fs::absolute(parent) / unique_name();
  check_call(file_call(uv_fs_mkdir, m_path.string().c_str(), 0700), "make the folder", m_path);
}

TemporaryFolder::~TemporaryFolder() {
  try {
    disk::remove_all(m_path.string());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what cannot be listed is left.
  }
}

}  // namespace cumatrix
