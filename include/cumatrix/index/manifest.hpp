#pragma once

#include <string>
#include <string_view>

#include "cumatrix/base/os_arch.hpp"
#include "cumatrix/packaging/index_ref.hpp"

// NVIDIA's archives of the toolkit are read as an index: each release is a project, whose page is its
// manifest. So they share the cache, recordings, mirrors and retries of wheels.
namespace cumatrix::index {

/// A file of such a page.
struct ArchiveName {
  std::string component;
  std::string platform;  ///< As manifest_platform() gives it.
  std::string file;

  static ArchiveName parse(std::string_view listed);
  /// Its name in a Listing or a WantedFile.
  std::string listed() const { return component + '@' + platform + '@' + file; }
};

std::string manifest_platform(Os os, Arch arch);

}  // namespace cumatrix::index
