#pragma once

#include <map>
#include <string>
#include <vector>

#include "binaries/pass.hpp"

// The readers of each format. All throw Malformed.
namespace cumatrix::binaries {

Binary read_elf(Pass& pass);
Binary read_pe(Pass& pass);
Binary read_ptx(Pass& pass);

inline constexpr std::string_view k_fatbin_magic("\x50\xed\x55\xba\x01\x00\x10\x00", 8);

/// The containers in a file. They are found by their first bytes, since an ELF file names its sections last.
class FatbinScan {
public:
  /// Walks the whole file.
  explicit FatbinScan(Pass& pass);

  /// The containers of a section that holds nothing else. Anything else there is an entry of unknown kind.
  void take_section(std::uint64_t offset, std::uint64_t size);
  void ignore_section(std::uint64_t offset, std::uint64_t size);
  void give_to(Binary& binary) const;

private:
  enum class Place { elsewhere, registered, empty, ignored };
  struct Container {
    std::uint64_t offset = 0;
    std::uint64_t padded_end = 0;  ///< With the zeros that follow it.
    const std::vector<Code>* entries = nullptr;
    bool has_kernels = true;
    Place place = Place::elsewhere;
  };

  std::vector<Container> m_found;
  std::map<std::vector<Code>, int> m_lists;  ///< Each distinct list of entries once.
  bool m_has_unknown = false;
};

/// Gathers a binary's symbols, within limits that names which overlap cannot get around.
class Symbols {
public:
  explicit Symbols(Binary& binary) : m_binary(binary) {}

  void need(std::string library);
  void import(std::string_view name, std::string_view library, std::string_view version);
  void define(std::string_view name);
  /// Counts a definition towards owning its namespace.
  void claim_namespace(std::string_view name);
  /// `version` is empty for a symbol that has none, and so serves any.
  void define(std::string_view name, std::string_view version);
  /// Counts a name that is looked at and not kept.
  void spend(std::size_t bytes);
  void finish();

private:
  Binary& m_binary;
  std::map<std::string, int> m_namespaces;
  std::uint64_t m_spent = 0;
};

}  // namespace cumatrix::binaries
