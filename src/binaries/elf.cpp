#include <algorithm>

#include "binaries/bytes.hpp"
#include "binaries/formats.hpp"
#include "cumatrix/base/text.hpp"

// Names in capitals are those of the System V ABI and of its GNU extensions.
namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_em_x86_64 = 62, k_em_aarch64 = 183, k_em_cuda = 190;
constexpr std::uint64_t k_pt_load = 1, k_pt_dynamic = 2, k_sht_nobits = 8, k_sht_dynsym = 11;
constexpr std::uint64_t k_dt_needed = 1, k_dt_hash = 4, k_dt_strtab = 5, k_dt_symtab = 6, k_dt_strsz = 10;
constexpr std::uint64_t k_dt_gnu_hash = 0x6ffffef5, k_dt_versym = 0x6ffffff0, k_dt_verdef = 0x6ffffffc,
                        k_dt_verneed = 0x6ffffffe;
constexpr std::uint64_t k_segment_size = 56, k_section_size = 64, k_symbol_size = 24;
constexpr std::uint64_t k_most_symbols = 1 << 21, k_most_versions = 1 << 15, k_most_fatbin_sections = 16;

struct ElfSection {
  std::string_view name;
  std::uint64_t type = 0, offset = 0, size = 0;
};

std::vector<ElfSection> sections_of(Pass& pass, std::string_view header) {
  const auto count = u16(header, 60), names_at = u16(header, 62);
  if (count == 0 || names_at >= count) return {};
  const auto table = pass.at(u64(header, 40), count * k_section_size, "table of sections");
  const auto own = table.substr(names_at * k_section_size);
  const auto names = pass.at(u64(own, 24), u64(own, 32), "names of sections");
  std::vector<ElfSection> sections;
  for (std::uint64_t at = 0; at < table.size(); at += k_section_size) {
    const auto name = names.substr(std::min<std::uint64_t>(u32(table, at), names.size()), 32);
    sections.push_back(
        {name.substr(0, name.find('\0')), u32(table, at + 4), u64(table, at + 24), u64(table, at + 32)});
  }
  return sections;
}

Binary read_cubin(Pass& pass, std::string_view header) {
  const auto abi = u8(header, 8), flags = u32(header, 48);
  Code code;
  if (abi == 7) {
    code = {Code::Kind::cubin, static_cast<int>(flags & 0xff)};
    if ((flags & 0x800) != 0) code.reach = Code::Reach::exact;
  } else if (abi == 8) {
    code = {Code::Kind::cubin, static_cast<int>(flags >> 8 & 0xff)};
    const auto sections = sections_of(pass, header);
    if (const auto notes = std::ranges::find(sections, ".nv.compat", &ElfSection::name);
        notes != sections.end() &&
        pass.at(notes->offset, notes->size, "notes").find(std::string_view("\2\x09\1\0", 4)) != header.npos)
      code.reach = Code::Reach::exact;
  }
  return {.format = Binary::Format::device_code, .code = {{{code}, 1}}};
}

/// What the dynamic loader reads.
class DynamicTables {
public:
  DynamicTables(Pass& pass, std::string_view segments, Binary& binary)
      : m_pass(pass), m_binary(binary), m_symbols(binary) {
    for (std::uint64_t at = 0; at < segments.size(); at += k_segment_size) {
      const auto segment = segments.substr(at, k_segment_size);
      const auto type = u32(segment, 0), offset = u64(segment, 8), size = u64(segment, 32);
      if (type == k_pt_dynamic) m_dynamic = pass.at(offset, size, "dynamic section");
      if (type != k_pt_load || size == 0) continue;
      if (offset > pass.size() || size > pass.size() - offset)
        throw Malformed("it is cut short: a segment would lie past its end");
      if (m_loads.size() == 256) throw OverLimit("it has more than 256 segments");
      m_loads.push_back(segment);
    }
  }

  void read(const std::vector<ElfSection>& sections) {
    std::vector<std::uint64_t> needed;
    for (std::uint64_t at = 0; at + 16 <= m_dynamic.size() && u64(m_dynamic, at) != 0; at += 16) {
      const auto tag = u64(m_dynamic, at), value = u64(m_dynamic, at + 8);
      if (tag == k_dt_needed) needed.push_back(value);
      if (m_tags.size() < 1024) m_tags[tag] = value;
    }
    if (!m_tags.contains(k_dt_strtab) || !m_tags.contains(k_dt_symtab)) return;
    m_names = mapped(m_tags[k_dt_strtab], m_tags[k_dt_strsz], "names of symbols");
    for (const auto name : needed) m_symbols.need(std::string(name_at(name)));
    if (m_tags.contains(k_dt_verneed)) read_needed_versions(m_tags[k_dt_verneed]);
    if (m_tags.contains(k_dt_verdef)) read_own_versions(m_tags[k_dt_verdef]);
    const auto table = std::ranges::find(sections, k_sht_dynsym, &ElfSection::type);
    read_symbols(table == sections.end() ? count_by_hashes() : table->size / k_symbol_size);
    m_symbols.finish();
  }

private:
  struct SymbolVersion {
    std::string_view name;
    std::string_view library;
  };

  std::string_view mapped(std::uint64_t address, std::uint64_t count, std::string_view what) {
    for (const auto load : m_loads) {
      if (const auto within = address - u64(load, 16); within < u64(load, 32))
        return m_pass.at(u64(load, 8) + within, count, what);
    }
    throw Malformed("no segment holds its " + std::string(what));
  }

  std::string_view name_at(std::uint64_t offset) {
    const auto name = text_at(m_names, offset);
    m_symbols.spend(name.size());
    return name;
  }

  std::string_view version_record(std::uint64_t address, std::uint64_t size) {
    if (++m_records > k_most_versions) throw Malformed("its list of versions has no end");
    return mapped(address, size, "versions");
  }

  void read_needed_versions(std::uint64_t address) {
    for (std::uint64_t step = 1; step != 0; address += step) {
      const auto file = version_record(address, 16);
      for (std::uint64_t at = address + u32(file, 8), next = 1; next != 0; at += next) {
        const auto need = version_record(at, 16);
        const auto name = name_at(u32(need, 8));
        m_versions[u16(need, 6) & 0x7fff] = {name, name_at(u32(file, 4))};
        if (const bool weak = (u16(need, 4) & 2) != 0; !weak) note_glibc(name);
        next = u32(need, 12);
      }
      step = u32(file, 12);
    }
  }

  void note_glibc(std::string_view version) {
    if (version == "GLIBC_ABI_DT_RELR") version = "GLIBC_2.36";
    if (!version.starts_with("GLIBC_2.")) return;
    const auto numbers = dotted_numbers(version.substr(8, 3));
    if (!numbers.empty()) m_binary.glibc_minor = std::max(m_binary.glibc_minor, static_cast<int>(numbers[0]));
  }

  void read_own_versions(std::uint64_t address) {
    for (std::uint64_t step = 1; step != 0; address += step) {
      const auto version = version_record(address, 20);
      // Number 1 is the file itself, and stands for no version.
      if (const auto number = u16(version, 4) & 0x7fff; number > 1)
        m_versions[number] = {name_at(u32(version_record(address + u32(version, 12), 4), 0))};
      step = u32(version, 16);
    }
  }

  /// For a file whose table of sections was stripped.
  std::uint64_t count_by_hashes() {
    if (m_tags.contains(k_dt_hash)) return u32(mapped(m_tags[k_dt_hash], 8, "hash table"), 4);
    if (!m_tags.contains(k_dt_gnu_hash)) return 0;
    const auto head = mapped(m_tags[k_dt_gnu_hash], 16, "hash table");
    const auto first = u32(head, 4), start = m_tags[k_dt_gnu_hash] + 16 + u32(head, 8) * 8;
    const auto buckets = mapped(start, u32(head, 0) * 4, "hash table");
    std::uint64_t last = 0;
    for (std::uint64_t at = 0; at < buckets.size(); at += 4) last = std::max(last, u32(buckets, at));
    if (last < first) return first;
    while (last < k_most_symbols &&
           (u32(mapped(start + buckets.size() + (last - first) * 4, 4, "hash table"), 0) & 1) == 0)
      ++last;
    return last + 1;
  }

  void read_symbols(std::uint64_t count) {
    if (count > k_most_symbols) throw OverLimit("it has more than 2,097,152 symbols");
    const auto table = mapped(m_tags[k_dt_symtab], count * k_symbol_size, "symbol table");
    const auto numbers =
        m_tags.contains(k_dt_versym) ? mapped(m_tags[k_dt_versym], count * 2, "versions") : "";
    const bool versioned = m_tags.contains(k_dt_verdef);
    for (std::uint64_t i = 1; i < count; ++i) {
      const auto symbol = table.substr(i * k_symbol_size, k_symbol_size);
      const auto binding = u8(symbol, 4) >> 4;  // 0 is local, 1 global and 2 weak.
      const auto name = name_at(u32(symbol, 0));
      if (binding == 0 || name.empty()) continue;
      const auto found = m_versions.find(numbers.empty() ? 0 : u16(numbers, i * 2) & 0x7fff);
      const auto version = found == m_versions.end() ? SymbolVersion{} : found->second;
      if (u16(symbol, 6) != 0) {
        m_symbols.define(name);
        // Whoever includes torch's headers gets weak copies of their inline functions.
        if (binding == 1) m_symbols.claim_namespace(name);
        if (versioned) m_symbols.define(name, version.name);
      } else if (binding == 1) {
        m_symbols.import(name, version.library, version.name);
      }
    }
  }

  Pass& m_pass;
  Binary& m_binary;
  Symbols m_symbols;
  std::vector<std::string_view> m_loads;
  std::string_view m_dynamic;
  std::string_view m_names;
  std::map<std::uint64_t, std::uint64_t> m_tags;
  std::map<std::uint64_t, SymbolVersion> m_versions;
  std::uint64_t m_records = 0;
};

/// The dynamic section lies anywhere, so it must be known before the walk passes it.
void keep_dynamic_section(Pass& pass, std::string_view header) {
  const auto start = pass.ahead(0, 1 << 16);
  for (std::uint64_t i = 0, at = u64(header, 32); i < u16(header, 56); ++i, at += k_segment_size) {
    if (at > start.size() || start.size() - at < k_segment_size) return;
    if (u32(start, at) == k_pt_dynamic)
      return pass.keep(u64(start, at + 8), std::min<std::uint64_t>(u64(start, at + 32), 1 << 20));
  }
}

}  // namespace

Binary read_elf(Pass& pass) {
  const std::string header(pass.ahead(0, 64).substr(0, 64));
  if (header.size() < 64) throw Malformed("it is cut short within its header");
  Binary binary{.format = Binary::Format::elf};
  if (const bool little_endian_64 = header[4] == 2 && header[5] == 1; !little_endian_64) return binary;
  const auto type = u16(header, 16), machine = u16(header, 18);
  // An object file is input to a linker.
  if (type != 2 && type != 3) return {};
  pass.keep_both_ends();
  if (machine == k_em_cuda) return read_cubin(pass, header);
  if (machine != k_em_x86_64 && machine != k_em_aarch64) return binary;
  binary.arch = machine == k_em_x86_64 ? Arch::amd64 : Arch::arm64;
  keep_dynamic_section(pass, header);
  FatbinScan scan(pass);
  DynamicTables tables(pass, pass.at(u64(header, 32), u16(header, 56) * k_segment_size, "table of segments"),
                       binary);
  // The loader does not look at the sections, so a file that has lost their table is whole to it.
  const bool has_sections =
      u64(header, 40) <= pass.size() && u16(header, 60) * k_section_size <= pass.size() - u64(header, 40);
  const auto sections = has_sections ? sections_of(pass, header) : std::vector<ElfSection>();
  std::uint64_t taken = 0;
  for (const auto& section : sections) {
    const bool registered = section.name == ".nv_fatbin";
    if (section.type == k_sht_nobits || (!registered && section.name != "__nv_relfatbin")) continue;
    if (++taken > k_most_fatbin_sections) throw OverLimit("it has more than 16 sections of device code");
    registered ? scan.take_section(section.offset, section.size)
               : scan.ignore_section(section.offset, section.size);
  }
  scan.give_to(binary);
  tables.read(sections);
  return binary;
}

}  // namespace cumatrix::binaries
