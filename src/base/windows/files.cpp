#include <fmt/format.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "base/os.hpp"
#include "base/windows/api.hpp"
#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::os {
namespace {

/// As on POSIX, readers keep the old file. This needs NTFS and Windows 10 1709.
bool rename_over_readers(const std::wstring& from, const std::wstring& to) {
  // FILE_RENAME_INFO and FileRenameInfoEx, which mingw-w64 has only in their older form.
  struct Rename {
    DWORD flags;
    HANDLE root;
    DWORD name_bytes;
    wchar_t name[1 << 15];
  };
  constexpr auto k_rename_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD k_replace = 1, k_posix_semantics = 2;

  const HANDLE file =
      CreateFileW(from.c_str(), DELETE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                  OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return false;
  const Handle owner(file);
  const auto rename = std::make_unique<Rename>();
  rename->flags = k_replace | k_posix_semantics;
  rename->name_bytes = DWORD(to.copy(rename->name, std::size(rename->name) - 1) * sizeof(wchar_t));
  const auto size = DWORD(offsetof(Rename, name) + rename->name_bytes + sizeof(wchar_t));
  return SetFileInformationByHandle(file, k_rename_with_flags, rename.get(), size) != 0;
}

/// Elsewhere an open file cannot be replaced, but can be renamed and marked for deletion.
bool rename_after_moving_aside(const std::wstring& from, const std::wstring& to) {
  const std::wstring aside = from + L".old";
  if ((GetFileAttributesW(to.c_str()) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) != 0)
    return false;
  if (!MoveFileExW(to.c_str(), aside.c_str(), 0)) return false;
  if (!MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING)) {
    MoveFileExW(aside.c_str(), to.c_str(), 0);
    return false;
  }
  DeleteFileW(aside.c_str());
  return true;
}

}  // namespace

std::string long_form(const Path& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(path.c_str(), DWORD(full.size()), full.data(), nullptr));
  if (full.empty()) return path.string();
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return narrow(full);
  return narrow(full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full);
}

void replace_file(const Path& from, const Path& to) {
  const std::wstring source = widen(long_form(from)), target = widen(long_form(to));
  // Virus scanners and indexers hold new files for a moment, and allow no renaming meanwhile.
  for (DWORD pause = 1;; pause *= 2) {
    if (MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING)) return;
    const DWORD error = GetLastError();
    const bool in_use = error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION;
    if (in_use && (rename_over_readers(source, target) || rename_after_moving_aside(source, target))) return;
    if (!in_use || pause > 1000) {
      throw SystemError(fmt::format("cannot write {}: {}", to.generic_string(), error_text(error)));
    }
    Sleep(pause);
  }
}

}  // namespace cumatrix::os
