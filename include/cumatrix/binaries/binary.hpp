#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/os_arch.hpp"

// The little that is kept of a library, a program or a file of device code.
namespace cumatrix::binaries {

/// One entry of a fatbin.
struct Code {
  enum class Kind { cubin, ptx, lto, unknown };
  /// sm_90, sm_90a or sm_100f.
  enum class Reach { plain, exact, family };

  Kind kind = Kind::unknown;
  int sm = 0;
  Reach reach = Reach::plain;
  int isa = 0;  ///< Of PTX: 807 is 8.7.
  bool zstd = false;

  std::string target() const;  ///< "90a".
  auto operator<=>(const Code&) const = default;
};

/// Containers that have the same entries. nvcc makes one container of each source file.
struct Containers {
  std::vector<Code> entries;  ///< Sorted.
  std::size_t count = 0;

  bool operator==(const Containers&) const = default;
};

struct Import {
  std::string name;
  std::string library;  ///< Empty for an ELF symbol with no version, which any library may define.
  std::string version;

  bool operator==(const Import&) const = default;
};

struct Binary {
  /// Changes with what is read or how it is written, and is part of a stored summary's key.
  static constexpr int k_format = 2;
  enum class Format { other, elf, pe, device_code };

  Format format = Format::other;
  std::string fault;        ///< Why it could not be read, as a clause; all else is then empty.
  bool over_limit = false;  ///< The fault is a limit of ours, and the file may well load.
  Arch arch = Arch::other;
  bool is_module = false;           ///< It exports a PyInit_ function.
  int glibc_minor = 0;              ///< Of the highest GLIBC_2.N that it needs.
  std::vector<std::string> needed;  ///< File names; in lower case for PE.
  std::vector<Import> imports;      ///< Those that it cannot load without.
  /// Sorted hashes of "name" and, in a versioned library, of "name@version" with a version that may be empty.
  std::vector<std::uint64_t> exports;
  std::vector<std::string> namespaces;  ///< Sorted: those of namespace_of() that it owns.
  std::vector<Containers> code;         ///< What CUDA's runtime registers on loading it.
  std::vector<Containers> other_code;   ///< In other sections: it may count for a library, never against.
  std::vector<Containers> empty_code;   ///< Registered too, but with no kernel: it counts neither way.

  bool defines(std::string_view name, std::string_view version = {}) const;
  bool owns(std::string_view name_space) const;

  /// For caches and recordings. parse() throws Malformed.
  std::string to_string() const;
  static Binary parse(std::string_view text);
  bool operator==(const Binary&) const = default;
};

/// The outermost C++ namespace, as "c10::", or a C prefix of four or more lower-case letters, as "nccl".
/// Empty if it has none, or one of the compiler's.
std::string namespace_of(std::string_view symbol);
/// Whether it is a C++ function outside any namespace or class, and no operator.
bool is_global_cxx(std::string_view symbol);
/// As the source spells it, as far as that can be told.
std::string demangled(const std::string& symbol);

}  // namespace cumatrix::binaries
