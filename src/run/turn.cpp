#include "cumatrix/run/turn.hpp"

#include "cumatrix/base/system.hpp"

namespace cumatrix::run {
namespace {

std::string lock_name_of(const Path& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path)).generic_string();
}

/// Beside the user's cache, since jobs may each have a temporary folder or a cache of their own.
disk::Locks open_turns() {
  constexpr const char* k_name = "cumatrix-turns";
  try {
    const Path folder = default_cache_folder().parent_path();
    std::filesystem::create_directories(folder);
    return disk::Locks((folder / k_name).string());
  } catch (const std::runtime_error&) {
    // A container's user may have no home to write in.
    return disk::Locks((std::filesystem::temp_directory_path() / k_name).string());
  }
}

}  // namespace

Turn::Turn() : m_locks(open_turns()) {}

void Turn::take(const Path& path, const std::function<void()>& on_wait) {
  const auto name = lock_name_of(path);
  if (m_locks.try_alone(name)) return;
  if (on_wait) on_wait();
  while (sleep_for(std::chrono::milliseconds(50)) && !m_locks.try_alone(name)) {
  }
}

void Turn::share(const Path& path) {
  m_locks.share(lock_name_of(path));
}

}  // namespace cumatrix::run
