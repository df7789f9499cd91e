#pragma once

#include <cudaTypedefs.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "suite/driver_entries.hpp"

// The CUDA driver, opened at run time.
namespace cumatrix::suite {

/// A driver call that failed: "cuMemAlloc returned CUDA_ERROR_OUT_OF_MEMORY (2)".
class DriverError : public std::runtime_error {
public:
  DriverError(const std::string& message, CUresult result) : std::runtime_error(message), m_result(result) {}

  CUresult result() const { return m_result; }

private:
  CUresult m_result;
};

class Driver;

/// An entry point, whatever its type.
struct EntryPoint {
  const Driver* owner = nullptr;
  const char* symbol = nullptr;
  int version = 0;          ///< As in CUDA_VERSION: 12080 is 12.8.
  void* address = nullptr;  ///< Null if the driver is older than `version` or lacks the symbol.

  explicit operator bool() const { return address != nullptr; }
  [[noreturn]] void fail(CUresult result) const;
};

template <typename Pointer>
struct Entry;

template <typename... Arguments>
struct Entry<CUresult(CUDAAPI*)(Arguments...)> : EntryPoint {
  /// Throws DriverError unless the call succeeds.
  void operator()(Arguments... arguments) const {
    if (const CUresult result = attempt(arguments...); result != CUDA_SUCCESS) fail(result);
  }

  /// For expected errors and for destructors. CUDA_ERROR_NOT_FOUND if the entry point is absent.
  CUresult attempt(Arguments... arguments) const noexcept {
    using Pointer = CUresult(CUDAAPI*)(Arguments...);
    return address ? reinterpret_cast<Pointer>(address)(arguments...) : CUDA_ERROR_NOT_FOUND;
  }
};

/// What a null stream means.
enum class StreamFlavour { legacy, per_thread };

/// The table of entry points: `driver().mem_alloc(&address, size)`.
class Driver {
public:
  /// The address of a symbol at a version, or null.
  using Resolver = std::function<void*(const char* symbol, int version)>;

  /// Asks `resolve` for each entry point that a driver of `cuda_version` has.
  Driver(Path path, int cuda_version, const Resolver& resolve);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  const Path& path() const { return m_path; }
  /// The newest CUDA that it supports: 13000 is 13.0.
  int cuda_version() const { return m_cuda_version; }
  const std::vector<const EntryPoint*>& entries() const { return m_entries; }

  /// "CUDA_ERROR_OUT_OF_MEMORY (2)".
  std::string describe(CUresult result) const;
  int attribute(CUdevice_attribute which, CUdevice device) const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is the name being declared.
#define CUMATRIX_DECLARE(member, symbol, version) Entry<PFN_##symbol##_v##version> member;
  CUMATRIX_DRIVER_ENTRIES(CUMATRIX_DECLARE)
#undef CUMATRIX_DECLARE

private:
  Path m_path;
  int m_cuda_version;
  std::vector<const EntryPoint*> m_entries;
};

/// This machine's driver, opened on first use; cuInit is the caller's to make. Throws SystemError
/// if there is none, or it is the toolkit's stub, or it is older than CUDA 12.0.
const Driver& driver(StreamFlavour flavour = StreamFlavour::legacy);

/// "12.8" for 12080.
std::string cuda_version_text(int version);

}  // namespace cumatrix::suite
