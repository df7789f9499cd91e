#include "cumatrix/base/disk.hpp"

#include <atomic>
#include <future>
#include <thread>
#include <utility>

#include "base/file_call.hpp"
#include "base/os.hpp"
#include "cumatrix/base/hash.hpp"

namespace cumatrix::disk {
namespace {

std::string native(const std::string& path) {
#ifdef _WIN32
  return os::long_form(path);
#else
  return path;
#endif
}

bool is_folder(const std::string& path) {
  const auto facts = facts_of(path);
  return facts && facts->kind == Facts::Kind::folder;
}

void for_each_entry(const std::string& folder, const std::function<void(const uv_dirent_t&)>& visit) {
  uv_fs_t request;
  const int count = uv_fs_scandir(nullptr, &request, native(folder).c_str(), 0, nullptr);
  for (uv_dirent_t entry; count > 0 && uv_fs_scandir_next(&request, &entry) == 0;) visit(entry);
  uv_fs_req_cleanup(&request);
}

std::string parent_of(const std::string& path) {
  return Path(path).parent_path().string();
}

int create_file(const std::string& path, int flags) {
  const auto open = [&] {
    return file_call(uv_fs_open, native(path).c_str(), UV_FS_O_WRONLY | UV_FS_O_CREAT | flags, 0666);
  };
  if (const int descriptor = open(); descriptor != UV_ENOENT) return descriptor;
  make_folders(parent_of(path));
  return open();
}

}  // namespace

std::optional<Facts> facts_of(const std::string& path) {
  uv_fs_t request;
  const bool found = uv_fs_lstat(nullptr, &request, native(path).c_str(), nullptr) == 0;
  const uv_stat_t status = found ? request.statbuf : uv_stat_t{};
  uv_fs_req_cleanup(&request);
  if (!found) return std::nullopt;
  const auto kind = status.st_mode & S_IFMT;
  return Facts{.kind = kind == S_IFREG   ? Facts::Kind::file
                       : kind == S_IFDIR ? Facts::Kind::folder
                                         : Facts::Kind::other,
               .size = status.st_size,
               .permissions = static_cast<unsigned>(status.st_mode & 0777),
               .owner = status.st_uid,
               .modified = status.st_mtim.tv_sec * k_second + status.st_mtim.tv_nsec,
               .changed = status.st_ctim.tv_sec * k_second + status.st_ctim.tv_nsec};
}

std::optional<Space> space_at(const std::string& path) {
  uv_fs_t request;
  std::optional<Space> space;
  if (uv_fs_statfs(nullptr, &request, native(path).c_str(), nullptr) == 0) {
    const auto& found = *static_cast<const uv_statfs_t*>(request.ptr);
    if (found.f_blocks > 0) space = Space{found.f_bavail * found.f_bsize, found.f_blocks * found.f_bsize};
    // Bytes are of no use without inodes, so each that is free counts for a megabyte at most.
    constexpr std::uint64_t k_megabyte = 1'000'000;
    if (space && found.f_files > 0 && found.f_ffree < space->free / k_megabyte)
      space->free = found.f_ffree * k_megabyte;
  }
  uv_fs_req_cleanup(&request);
  return space;
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  for_each_entry(folder, [&](const uv_dirent_t& entry) { names.emplace_back(entry.name); });
  return names;
}

Contents contents_of(const std::string& folder) {
  Contents all;
  for (std::vector<std::string> level{""}; !level.empty();) {
    std::vector<Contents> found(level.size());
    in_parallel(level.size(), 16, [&](std::size_t i) {
      for_each_entry(folder + '/' + level[i], [&](const uv_dirent_t& entry) {
        std::string name = level[i] + entry.name;
        const bool inner =
            entry.type == UV_DIRENT_UNKNOWN ? is_folder(folder + '/' + name) : entry.type == UV_DIRENT_DIR;
        (inner ? found[i].folders : found[i].files).push_back(std::move(name));
      });
    });
    level.clear();
    for (auto& part : found) {
      for (const auto& name : part.folders) level.push_back(name + '/');
      std::move(part.folders.begin(), part.folders.end(), std::back_inserter(all.folders));
      std::move(part.files.begin(), part.files.end(), std::back_inserter(all.files));
    }
  }
  return all;
}

void make_folders(const std::string& path) {
  int result = file_call(uv_fs_mkdir, native(path).c_str(), 0777);
  if (result == UV_ENOENT && Path(path).parent_path().has_relative_path()) {
    make_folders(parent_of(path));
    result = file_call(uv_fs_mkdir, native(path).c_str(), 0777);
  }
  if (result != UV_EEXIST) check_call(result, "make the folder", path);
}

void make_private_folder(const std::string& path) {
  const auto make = [&] { return file_call(uv_fs_mkdir, native(path).c_str(), 0700); };
  if (const auto facts = facts_of(path)) {
    if (facts->kind == Facts::Kind::folder && (facts->permissions & 077) != 0)
      file_call(uv_fs_chmod, native(path).c_str(), static_cast<int>(facts->permissions & 0700));
  } else if (make() == UV_ENOENT && Path(path).parent_path().has_relative_path()) {
    make_private_folder(parent_of(path));
    make();
  }
}

void remove_all(const std::string& path) {
  if (!is_folder(path)) {
    file_call(uv_fs_unlink, native(path).c_str());
    return;
  }
  const Contents contents = contents_of(path);
  const auto remove = [&](auto call, const std::string& name) {
    const std::string whole = path + '/' + name;
    if (file_call(call, native(whole).c_str()) != UV_EACCES) return;
    file_call(uv_fs_chmod, native(parent_of(whole)).c_str(), 0700);
    file_call(call, native(whole).c_str());
  };
  in_parallel(contents.files.size(), 256, [&](std::size_t i) { remove(uv_fs_unlink, contents.files[i]); });
  std::for_each(contents.folders.rbegin(), contents.folders.rend(),
                [&](const std::string& name) { remove(uv_fs_rmdir, name); });
  file_call(uv_fs_rmdir, native(path).c_str());
}

bool link(const std::string& from, const std::string& to) {
  return file_call(uv_fs_link, native(from).c_str(), native(to).c_str()) == 0;
}

void copy(const std::string& from, const std::string& to) {
  constexpr int k_flags = UV_FS_COPYFILE_EXCL | UV_FS_COPYFILE_FICLONE;
  check_call(file_call(uv_fs_copyfile, native(from).c_str(), native(to).c_str(), k_flags), "write", to);
}

void set_modified(const std::string& path, std::int64_t seconds) {
  const auto time = static_cast<double>(seconds);
  check_call(file_call(uv_fs_lutime, native(path).c_str(), time, time), "write", path);
}

void make_executable(const std::string& path) {
  const unsigned now = facts_of(path).value_or(Facts{}).permissions;
  set_permissions(path, now | (now & 0444) >> 2);
}

void set_permissions(const std::string& path, unsigned permissions) {
  check_call(file_call(uv_fs_chmod, native(path).c_str(), static_cast<int>(permissions)), "write", path);
}

bool may_execute(const std::string& path) {
  return file_call(uv_fs_access, native(path).c_str(), X_OK) == 0;
}

File::File(std::string path, Mode mode)
    : m_path(std::move(path)),
      m_descriptor(mode != Mode::read ? create_file(m_path, mode == Mode::create ? UV_FS_O_TRUNC : 0)
                                      : file_call(uv_fs_open, native(m_path).c_str(), UV_FS_O_RDONLY, 0)) {
  check_call(m_descriptor, mode != Mode::read ? "write" : "read", m_path);
}

File::~File() {
  file_call(uv_fs_close, m_descriptor);
}

std::size_t File::read(char* to, std::size_t most) {
  const uv_buf_t buffer = uv_buf_init(to, static_cast<unsigned>(most));
  const int count = file_call(uv_fs_read, m_descriptor, &buffer, 1U, -1);
  check_call(count, "read", m_path);
  return static_cast<std::size_t>(count);
}

void File::write(std::string_view bytes) {
  write_all(m_descriptor, bytes, m_path);
}

Locks::Locks(const std::string& path)
    : m_path(path),
      m_descriptor(file_call(uv_fs_open, native(path).c_str(), UV_FS_O_RDWR | UV_FS_O_CREAT, 0600)) {
  check_call(m_descriptor, "write", path);
}

Locks::~Locks() {
  file_call(uv_fs_close, m_descriptor);
}

/// Each lock is one byte, far beyond the end of the file.
std::int64_t Locks::place_of(std::string_view name) {
  return std::stoll(sha256(name).substr(0, 15), nullptr, 16);
}

void in_parallel(std::size_t count, std::size_t batch, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_batches = [&] {
    for (std::size_t first = 0; (first = next.fetch_add(batch)) < count;) {
      for (std::size_t i = first; i < std::min(count, first + batch); ++i) work(i);
    }
  };
  static const std::size_t cores = std::min(uv_available_parallelism(), 16U);
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(cores, (count + batch - 1) / batch))
    others.push_back(std::async(std::launch::async, take_batches));
  take_batches();
  for (auto& other : others) other.get();
}

}  // namespace cumatrix::disk
