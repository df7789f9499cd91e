#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/row.hpp"

namespace cumatrix {

/// A CPython as PY_VER names it: "3.14", "3.14t", "3.13.1".
struct PythonVersion {
  int major = 3;
  int minor = 0;
  std::optional<int> patch;
  bool free_threaded = false;

  static std::optional<PythonVersion> parse(std::string_view text);
  std::string to_string() const;
  std::string no_dot() const;  ///< "314", "314t".
  bool operator==(const PythonVersion&) const = default;
};

/// A toolkit as CUDA_VER names it: "13.0.2", "13.0".
struct CudaVersion {
  int major = 0;
  int minor = 0;
  std::optional<int> patch;

  static std::optional<CudaVersion> parse(std::string_view text);
  std::string to_string() const;
  std::string series() const;  ///< "13.0".
  bool operator==(const CudaVersion&) const = default;
};

struct Platform {
  Os os = Os::linux;
  Arch arch = Arch::amd64;

  /// Takes what name() gives.
  static std::optional<Platform> parse(std::string_view name);
  /// "linux-64", "linux-aarch64", "win-64", "win-arm64".
  static const std::vector<std::string>& names();
  std::string name() const;
  bool operator==(const Platform&) const = default;
};

/// What decides which wheels fit a cell.
struct Target {
  PythonVersion python;
  Platform platform;
  int glibc_minor = 28;  ///< Of glibc 2.

  /// From PY_VER, ARCH and GLIBC. Throws InputError at the entry's origin if one is malformed.
  static Target of(const MatrixEntry& entry);
  bool operator==(const Target&) const = default;
};

}  // namespace cumatrix
