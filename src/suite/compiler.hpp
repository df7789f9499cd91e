#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/library.hpp"
#include "suite/kernels.hpp"

namespace cumatrix::suite {

/// The file of `library` ("nvrtc", "nvrtc-builtins", "nvJitLink" or "cudart") that `place` is or holds.
/// A folder may be a toolkit, a site-packages or the library's own. `major` picks among several; 0 takes
/// the newest.
std::optional<Path> find_cuda_library(std::string_view library, const Path& place, int major = 0);

struct Compiled {
  std::string cubin;   ///< With a real target, "sm_90".
  std::string ptx;     ///< Unless "-dlto" was given.
  std::string lto_ir;  ///< With "-dlto".
};

/// One NVRTC, opened by path. Several threads may compile at once.
class Compiler {
public:
  /// Also opens the builtins beside it. Throws SystemError.
  explicit Compiler(const Path& library);

  Path path() const { return m_library.path(); }
  /// As the driver counts: 12060 is 12.6.
  int version() const;
  /// The capabilities that it compiles for, rising: 75, 80 and so on.
  std::vector<int> targets() const;

  /// `options` name the target. Throws Failure with the compiler's log.
  Compiled compile(std::string_view source, std::string_view name,
                   const std::vector<std::string>& options) const;
  /// What a GPU of capability `sm` loads: a cubin, or PTX where the GPU is newer than this compiler.
  /// A file of the unit's name in `replacements` is compiled in place of its source. Throws Skip if neither
  /// would run.
  std::string image(const KernelUnit& unit, int sm, const Path& replacements = {}) const;

private:
  SharedLibrary m_library;
};

}  // namespace cumatrix::suite
