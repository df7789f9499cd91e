#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "base/file_call.hpp"
#include "cumatrix/base/disk.hpp"

// Locks of the open file, since those of the process end when it closes any descriptor of that file.
namespace cumatrix::disk {
namespace {

int set_lock(int descriptor, int command, short type, std::int64_t place) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = place;
  range.l_len = 1;
  while (fcntl(descriptor, command, &range) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

}  // namespace

bool Locks::lock(std::string_view name, bool alone) {
  const int error = alone ? set_lock(m_descriptor, F_OFD_SETLK, F_WRLCK, place_of(name))
                          : set_lock(m_descriptor, F_OFD_SETLKW, F_RDLCK, place_of(name));
  if (error != 0 && error != EAGAIN && error != EACCES)
    fail_to("lock", m_path, std::generic_category().message(error));
  return error == 0;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what this object holds.
void Locks::release(std::string_view name) {
  set_lock(m_descriptor, F_OFD_SETLK, F_UNLCK, place_of(name));
}

}  // namespace cumatrix::disk
