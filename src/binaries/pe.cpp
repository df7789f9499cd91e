#include <algorithm>

#include "binaries/bytes.hpp"
#include "binaries/formats.hpp"
#include "cumatrix/base/text.hpp"

// After Microsoft's "PE Format". Imports that are loaded on first use do not keep a DLL from loading, and are
// left out.
namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_pe_section_size = 40, k_most_pe_sections = 96;
constexpr std::uint64_t k_longest_pe_name = 1 << 12;
/// Around a table, for the names that it points to.
constexpr std::uint64_t k_table_margin = 4 << 20;

class PeImage {
public:
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t room = 0;  ///< To the end of its section.
  };

  PeImage(Pass& pass, std::string sections) : m_pass(pass), m_sections(std::move(sections)) {}

  Place place_of(std::uint64_t address) const {
    for (std::uint64_t at = 0; at < m_sections.size(); at += k_pe_section_size) {
      const auto within = address - u32(m_sections, at + 12), size = u32(m_sections, at + 16);
      if (within < size) return {u32(m_sections, at + 20) + within, size - within};
    }
    throw Malformed("no section holds one of its tables");
  }

  void keep_around(std::uint64_t address, std::uint64_t size) {
    const auto offset = place_of(address).offset, before = std::min(offset, k_table_margin);
    m_pass.keep(offset - before, before + std::min(size, Pass::k_end_size) + k_table_margin);
  }

  void read_code(Binary& binary) {
    FatbinScan scan(m_pass);
    for (std::uint64_t at = 0; at < m_sections.size(); at += k_pe_section_size) {
      const auto section = std::string_view(m_sections).substr(at, k_pe_section_size);
      const auto offset = u32(section, 20), size = u32(section, 16);
      if (size > 0 && offset + size > m_pass.size())
        throw Malformed("it is cut short: a section would lie past its end");
      if (section.starts_with(".nv_fatb")) scan.take_section(offset, std::min(size, u32(section, 8)));
      if (section.starts_with("__nv_rel")) scan.ignore_section(offset, size);
    }
    scan.give_to(binary);
  }

  void read_exports(std::uint64_t address, Symbols& symbols) {
    const auto table = bytes_at(address, 40);
    if (u32(table, 24) == 0) return;
    const auto names = bytes_at(u32(table, 32), u32(table, 24) * 4);
    for (std::uint64_t at = 0; at < names.size(); at += 4) symbols.define(name_at(u32(names, at), symbols));
  }

  void read_imports(std::uint64_t address, Symbols& symbols) {
    for (auto entry = bytes_at(address, 20); u32(entry, 12) != 0; entry = bytes_at(address += 20, 20)) {
      const auto library = to_lower(name_at(u32(entry, 12), symbols));
      symbols.need(library);
      for (auto at = u32(entry, 0) != 0 ? u32(entry, 0) : u32(entry, 16);; at += 8) {
        const auto thunk = u64(bytes_at(at, 8), 0);
        if (thunk == 0) break;
        symbols.spend(0);
        if (const bool by_ordinal = thunk >> 63 != 0; !by_ordinal)
          symbols.import(name_at(thunk + 2, symbols), library, {});
      }
    }
  }

private:
  std::string_view bytes_at(std::uint64_t address, std::uint64_t count) {
    return m_pass.at(place_of(address).offset, count, "imports or exports");
  }

  std::string_view name_at(std::uint64_t address, Symbols& symbols) {
    // MSVC shortens longer names to a hash. Other compilers do not.
    const auto room = place_of(address).room;
    auto bytes = bytes_at(address, std::min(room, k_longest_pe_name));
    if (bytes.find('\0') == bytes.npos) bytes = bytes_at(address, std::min(room, k_longest_pe_name << 4));
    const auto name = text_at(bytes, 0);
    symbols.spend(name.size());
    return name;
  }

  Pass& m_pass;
  std::string m_sections;
};

}  // namespace

Binary read_pe(Pass& pass) {
  const auto start = pass.ahead(0, 1 << 16);
  // Any text may begin with MZ.
  const auto at = start.size() < 64 ? start.size() : u32(start, 60);
  if (at >= start.size() || !start.substr(at).starts_with(std::string_view("PE\0\0", 4))) return {};
  Binary binary{.format = Binary::Format::pe};
  const auto machine = u16(start, at + 4), count = u16(start, at + 6);
  if (machine != 0x8664 && machine != 0xaa64) return binary;
  binary.arch = machine == 0x8664 ? Arch::amd64 : Arch::arm64;
  const std::string optional(slice(start, at + 24, u16(start, at + 20)));
  if (u16(optional, 0) != 0x20b) throw Malformed("it is for a 64-bit processor, with a 32-bit header");
  if (count > k_most_pe_sections) throw OverLimit("it has more than 96 sections");
  PeImage image(pass, std::string(slice(start, at + 24 + optional.size(), count * k_pe_section_size)));
  const auto tables = u32(optional, 108);
  const auto exports = tables > 0 ? u32(optional, 112) : 0, imports = tables > 1 ? u32(optional, 120) : 0;
  if (exports != 0) image.keep_around(exports, u32(optional, 116));
  if (imports != 0) image.keep_around(imports, 0);
  image.read_code(binary);
  Symbols symbols(binary);
  if (exports != 0) image.read_exports(exports, symbols);
  if (imports != 0) image.read_imports(imports, symbols);
  symbols.finish();
  return binary;
}

}  // namespace cumatrix::binaries
