#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/os_arch.hpp"

namespace cumatrix {

/// A small map that keeps the order in which the user wrote it.
using KeyValues = std::vector<std::pair<std::string, std::string>>;

/// Null if the key is absent.
const std::string* find_value(const KeyValues& values, std::string_view key);
/// Replaces the key's value in place, or appends it.
void set_value(KeyValues& values, std::string_view key, std::string value);

/// The keys of a row that cumatrix gives a meaning.
namespace row_key {
inline constexpr const char* arch = "ARCH";
inline constexpr const char* py_ver = "PY_VER";
inline constexpr const char* cuda_ver = "CUDA_VER";
inline constexpr const char* local_ctk = "LOCAL_CTK";
inline constexpr const char* gpu = "GPU";
inline constexpr const char* gpu_count = "GPU_COUNT";
inline constexpr const char* gpu_partition = "GPU_PARTITION";
inline constexpr const char* driver = "DRIVER";
inline constexpr const char* driver_mode = "DRIVER_MODE";
inline constexpr const char* flavor = "FLAVOR";
inline constexpr const char* glibc = "GLIBC";
inline constexpr const char* mode = "MODE";
inline constexpr const char* torch_ver = "TORCH_VER";
inline constexpr const char* torch_cuda = "TORCH_CUDA";
}  // namespace row_key

/// The CUDA_VER of a row that has no CUDA.
inline constexpr const char* k_no_cuda = "none";

/// One row of the matrix. Known keys are in upper case and their values in the usual spelling.
struct Row {
  KeyValues keys;
  KeyValues env;  ///< The map ENV.

  /// From `keys`, else from `env`, else empty.
  std::string get(std::string_view key) const;
  /// Changes the key where it stands, in `env` too; a new key goes to `keys`.
  void set(std::string_view key, std::string value);
  bool operator==(const Row&) const = default;
};

enum class CellKind {
  matrix,  ///< From a row of the matrix file.
  gate,    ///< One that a gate makes for a promised target. It is never run.
};

/// A row in its place in the matrix, before any rule has been applied.
struct MatrixEntry {
  Os os = Os::linux;
  std::string tier;
  Row row;
  Location origin;
  CellKind kind = CellKind::matrix;

  bool operator==(const MatrixEntry&) const = default;
};

}  // namespace cumatrix
