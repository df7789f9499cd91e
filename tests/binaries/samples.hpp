#pragma once

#include <string>
#include <vector>

// Binaries made byte by byte, so that the readers' tests need no compiler for any target.
namespace cumatrix::binaries {

inline std::string little(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (; width > 0; --width, value >>= 8) bytes += static_cast<char>(value & 0xff);
  return bytes;
}

inline void put(std::string& bytes, std::size_t offset, std::uint64_t value, std::size_t width) {
  bytes.replace(offset, width, little(value, width));
}

/// Pads to a multiple of 8 first, and returns where the piece starts.
inline std::size_t append(std::string& bytes, const std::string& piece) {
  bytes.resize((bytes.size() + 7) / 8 * 8);
  return (bytes += piece).size() - piece.size();
}

constexpr std::uint64_t k_ptx = 1, k_cubin = 2, k_lto = 8, k_a = 0x100000, k_f = 0x200000, k_zstd = 0x8000;

inline std::string entry(std::uint64_t kind, int sm, std::uint64_t flags = 0, int isa = 800) {
  std::string bytes(64 + 8, '\1');
  put(bytes, 0, kind, 2);
  put(bytes, 4, 64, 4);
  put(bytes, 8, 8, 8);
  put(bytes, 24, isa % 100, 2);
  put(bytes, 26, isa / 100, 2);
  put(bytes, 28, sm, 4);
  put(bytes, 40, flags, 8);
  return bytes;
}

inline std::string container(const std::string& entries) {
  return little(0xBA55ED50, 4) + little(1, 2) + little(16, 2) + little(entries.size(), 8) + entries;
}

struct ElfSample {
  std::vector<std::string> exports;
  std::vector<std::string> imports;
  std::string needed = "libc.so.6";
  std::string version;  ///< Of all imports, in `needed`.
  std::string fatbin;
  std::string section = ".nv_fatbin";
  std::uint64_t machine = 62;
  std::size_t padding = 0;  ///< On each side of the tables.
  bool weak = false;        ///< Its exports are.
  std::string also_needed;

  std::string bytes() const {
    std::string file = "\177ELF\2\1\1" + std::string(64 + 2 * 56 - 7 + padding, '\0'), names(1, '\0');
    const auto name = [&](const std::string& text) {
      return (names += text + '\0').size() - text.size() - 1;
    };
    std::string symbols(24, '\0'), numbers(2, '\0');
    for (const auto* list : {&imports, &exports}) {
      for (const auto& symbol : *list) {
        symbols += little(name(symbol), 4) + little(weak && list == &exports ? 0x22 : 0x12, 2) +
                   little(list == &exports ? 1 : 0, 2) + std::string(16, '\0');
        numbers += little(list == &imports && !version.empty() ? 2 : 1, 2);
      }
    }
    std::string dynamic;
    const auto tag = [&](std::uint64_t key, std::uint64_t value) {
      dynamic += little(key, 8) + little(value, 8);
    };
    tag(1, name(needed));
    if (!also_needed.empty()) tag(1, name(also_needed));
    if (!version.empty()) {
      auto need = little(0x10001, 4) + little(name(needed), 4) + little(16, 8) + little(0, 6) + little(2, 2);
      tag(0x6ffffffe, append(file, need + little(name(version), 8)));
      tag(0x6ffffff0, append(file, numbers));
    }
    tag(4, append(file, little(0, 4) + little(symbols.size() / 24, 4)));
    tag(6, append(file, symbols));
    const auto section_name = name(section), names_at = append(file, names);
    tag(5, names_at);
    tag(10, names.size());
    const auto dynamic_at = append(file, dynamic + std::string(16, '\0')), code_at = append(file, fatbin);
    file.append(padding, '\0');
    const auto header_of = [](std::size_t name_at, std::size_t offset, std::size_t size) {
      return little(name_at, 4) + little(1, 4) + std::string(16, '\0') + little(offset, 8) + little(size, 8) +
             std::string(24, '\0');
    };
    put(file, 64, 1, 4);
    put(file, 64 + 32, file.size(), 8);
    put(file, 120, 2, 4);
    put(file, 120 + 8, dynamic_at, 8);
    put(file, 120 + 32, dynamic.size() + 16, 8);
    put(file, 40,
        append(file, header_of(0, names_at, names.size()) + header_of(section_name, code_at, fatbin.size())),
        8);
    put(file, 16, 3 | machine << 16, 4);
    put(file, 32, 64, 8);
    put(file, 56, 2, 2);
    put(file, 60, 2, 2);
    return file;
  }
};

struct PeSample {
  std::vector<std::string> exports;
  std::vector<std::string> imports;  ///< "#" is one by ordinal.
  std::string needed = "KERNEL32.dll";
  std::string fatbin;
  std::uint64_t machine = 0x8664;

  /// Addresses equal offsets.
  std::string bytes() const {
    constexpr std::size_t k_optional = 64 + 24, k_sections = k_optional + 240, k_data = k_sections + 80;
    std::string file = "MZ" + std::string(k_data - 2, '\0'), pointers, thunks;
    for (const auto& name : exports) pointers += little(append(file, name + '\0'), 4);
    for (const auto& name : imports)
      thunks += little(name == "#" ? 1ULL << 63 : append(file, little(0, 2) + name + '\0'), 8);
    const auto pointers_at = append(file, pointers), thunks_at = append(file, thunks + little(0, 8));
    const auto dll_at = append(file, needed + '\0');
    put(file, k_optional + 112,
        append(file, std::string(24, '\0') + little(exports.size(), 8) + little(pointers_at, 8)), 4);
    put(file, k_optional + 120,
        append(file, little(thunks_at, 12) + little(dll_at, 8) + std::string(20, '\0')), 4);
    const auto code_at = append(file, fatbin);
    const auto section = [&](std::size_t at, const std::string& name, std::size_t offset, std::size_t size) {
      file.replace(at, 24, name + little(size, 4) + little(offset, 4) + little(size, 4) + little(offset, 4));
    };
    section(k_sections, ".rdata__", k_data, code_at - k_data);
    section(k_sections + 40, ".nv_fatb", code_at, fatbin.size());
    put(file, 60, 64, 4);
    put(file, 64, 0x4550 | machine << 32 | 2ULL << 48, 8);
    put(file, 64 + 20, 240, 2);
    put(file, k_optional, 0x20b, 2);
    put(file, k_optional + 108, 16, 4);
    return file;
  }
};

}  // namespace cumatrix::binaries
