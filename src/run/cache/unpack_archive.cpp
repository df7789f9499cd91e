#include "run/cache/unpack_archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <map>
#include <memory>

#include "cumatrix/base/disk.hpp"
#include "cumatrix/base/text.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

class ArchiveUnpacker {
public:
  ArchiveUnpacker(const Path& file, const std::string& root) : m_path(file), m_root(root + '/') {}

  void unpack() {
    archive_read_support_filter_xz(m_reader.get());
    archive_read_support_filter_gzip(m_reader.get());
    archive_read_support_format_tar(m_reader.get());
    archive_read_support_format_zip(m_reader.get());
    check(archive_read_open_filename(m_reader.get(), m_path.string().c_str(), m_buffer.size()));
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(m_reader.get(), &entry)) != ARCHIVE_EOF) take(entry);
    // Links come last, so no file is written through one.
    std::set<std::string> made;
    for (const auto& [name, target] : m_links) {
      if (passes_through(name, made)) refuse(name + " lies behind a link");
      disk::make_folders(Path(m_root + name).parent_path().string());
      std::filesystem::create_symlink(target, m_root + name);
      made.insert(name);
    }
  }

private:
  [[noreturn]] void refuse(std::string_view reason) const {
    throw Halt(RunOutcome::failed, fmt::format("cannot unpack {}: {}", m_path.filename().string(), reason));
  }

  long long check(long long status) const {
    if (status >= ARCHIVE_WARN) return status;
    const char* reason = archive_error_string(m_reader.get());
    refuse(reason ? reason : "it is damaged");
  }

  std::string name_below_top(const char* member) const {
    const std::string whole = member ? member : "";
    auto parts = split(replace_all(whole, "\\", "/"), '/');
    if (parts.empty() || parts.front().empty() || std::ranges::count(parts, "..") > 0 ||
        whole.find(':') != std::string::npos)
      refuse(whole + " would land outside its folder");
    std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
    return parts.empty() ? "" : join({parts.begin() + 1, parts.end()}, "/");
  }

  void take(archive_entry* entry) {
    const auto name = name_below_top(archive_entry_pathname(entry));
    if (name.empty()) return;
    if (const char* twin = archive_entry_hardlink(entry)) {
      disk::make_folders(Path(m_root + name).parent_path().string());
      disk::copy(m_root + name_below_top(twin), m_root + name);
    } else if (const char* target = archive_entry_symlink(entry)) {
      const auto reached = (Path(name).parent_path() / target).lexically_normal();
      if (reached.has_root_path() || *reached.begin() == "..")
        refuse(name + " is a link to outside its folder");
      m_links[name] = target;
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      disk::File file(m_root + name, disk::File::Mode::create);
      while (const auto size = check(archive_read_data(m_reader.get(), m_buffer.data(), m_buffer.size()))) {
        if (size < 0) refuse(name + " is damaged");
        file.write({m_buffer.data(), static_cast<std::size_t>(size)});
      }
      if ((archive_entry_perm(entry) & 0100) != 0) disk::make_executable(m_root + name);
    }
  }

  Path m_path;
  std::string m_root;
  std::string m_buffer = std::string(1 << 20, '\0');
  std::map<std::string, std::string> m_links;
  std::unique_ptr<archive, int (*)(archive*)> m_reader{archive_read_new(), archive_read_free};
};

}  // namespace

void unpack_archive(const Path& archive, const std::string& root) {
  ArchiveUnpacker(archive, root).unpack();
}

bool passes_through(const std::string& name, const std::set<std::string>& links) {
  for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    if (links.contains(name.substr(0, slash))) return true;
  }
  return false;
}

}  // namespace cumatrix::run
