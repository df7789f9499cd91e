#pragma once

#include <string>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/packaging/index_ref.hpp"

namespace cumatrix {

struct ToolkitArchive {
  std::string component;  ///< As this version's manifest calls it.
  std::string file;
  std::string sha256;

  bool operator==(const ToolkitArchive&) const = default;
};

/// Parts of one release of the CUDA Toolkit, from NVIDIA's archives or a mirror of them.
struct ToolkitParts {
  IndexRef index;
  std::string version;
  std::vector<std::string> components;  ///< As the rules name them.
  Location origin;
  std::vector<ToolkitArchive> archives;  ///< From the planner.

  bool operator==(const ToolkitParts&) const = default;
};

/// How a step runs under compute-sanitizer.
struct Sanitizer {
  std::vector<std::string> options;
  std::vector<std::string> only;  ///< The programs that it wraps; empty for all that the command starts.
  ToolkitParts from;              ///< With no components, the machine's own is used.

  bool operator==(const Sanitizer&) const = default;
};

std::string toolkit_in_words(const ToolkitParts& parts);
std::string sanitizer_in_words(const Sanitizer& sanitizer);

}  // namespace cumatrix
