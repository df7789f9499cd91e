#include "cumatrix/run/turn.hpp"

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/system.hpp"

namespace cumatrix::run {
namespace {

std::string lock_name_of(const Path& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path)).generic_string();
}

Path file_of_turns() {
  const auto user = sha256(home_folder().value_or(Path()).string()).substr(0, 12);
  return std::filesystem::temp_directory_path() / ("cumatrix-turns-" + user);
}

}  // namespace

Turn::Turn() : m_locks(file_of_turns().string()) {}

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
