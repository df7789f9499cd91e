#include "base/file_call.hpp"
#include "base/windows/api.hpp"
#include "cumatrix/base/disk.hpp"

namespace cumatrix::disk {
namespace {

OVERLAPPED range_at(std::int64_t place) {
  OVERLAPPED range{};
  range.Offset = DWORD(place);
  range.OffsetHigh = DWORD(place >> 32);
  return range;
}

}  // namespace

bool Locks::lock(std::string_view name, bool alone) {
  // Windows stacks the locks of one handle, where POSIX replaces them.
  if (!alone) release(name);
  OVERLAPPED range = range_at(place_of(name));
  const DWORD flags = alone ? LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY : 0;
  if (LockFileEx(uv_get_osfhandle(m_descriptor), flags, 0, 1, 0, &range)) return true;
  if (const DWORD error = GetLastError(); error != ERROR_LOCK_VIOLATION)
    fail_to("lock", m_path, os::error_text(error));
  return false;
}

void Locks::release(std::string_view name) {
  OVERLAPPED range = range_at(place_of(name));
  UnlockFileEx(uv_get_osfhandle(m_descriptor), 0, 1, 0, &range);
}

}  // namespace cumatrix::disk
