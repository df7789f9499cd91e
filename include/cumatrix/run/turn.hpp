#pragma once

#include <functional>

#include "cumatrix/base/disk.hpp"
#include "cumatrix/base/files.hpp"

namespace cumatrix::run {

/// Keeps this user's other runs on the machine away from some paths, until it is destroyed.
class Turn {
public:
  Turn();

  /// Calls `on_wait` once, if another run has the path. Gives up on interrupted().
  void take(const Path& path, const std::function<void()>& on_wait = {});
  /// Waits only for a run that has taken it.
  void share(const Path& path);

private:
  disk::Locks m_locks;
};

}  // namespace cumatrix::run
