#pragma once

#include <optional>
#include <string>

#include "cumatrix/base/files.hpp"

namespace cumatrix {

/// A shared library opened at run time. It stays loaded until the process ends, as CUDA's must.
class SharedLibrary {
public:
  /// `name` is a path, or a bare name for the system to search. Throws SystemError with the loader's
  /// reason. On Windows, what a library given by path needs is also looked for beside it.
  explicit SharedLibrary(const Path& name);

  /// Null if there is no such symbol.
  void* symbol(const std::string& name) const;
  /// The real path of the file that was loaded.
  Path path() const;

private:
  void* m_handle;
};

}  // namespace cumatrix
