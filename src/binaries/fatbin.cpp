#include <algorithm>
#include <cstring>
#include <set>

#include "binaries/bytes.hpp"
#include "binaries/formats.hpp"
#include "cumatrix/base/text.hpp"

// NVIDIA does not document the format. tests/binaries/against_driver.py holds this reading to cuobjdump and
// to the driver.
namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_entry_size = 64;
constexpr std::uint64_t k_concatenation = 0x100;
constexpr std::uint64_t k_largest_empty_cubin = 1 << 14;
constexpr std::size_t k_most_entries = 4096;
constexpr std::size_t k_most_lists = 1024;
constexpr std::size_t k_most_containers = 1 << 18;

Code code_of(std::string_view header) {
  const auto kind = u16(header, 0), flags = u64(header, 40);
  if ((kind != 1 && kind != 2 && kind != 8) || u32(header, 28) > 9999) return {};
  return {.kind = kind == 1   ? Code::Kind::ptx
                  : kind == 2 ? Code::Kind::cubin
                              : Code::Kind::lto,
          .sm = static_cast<int>(u32(header, 28)),
          .reach = (flags & 0x100000) != 0   ? Code::Reach::exact
                   : (flags & 0x200000) != 0 ? Code::Reach::family
                                             : Code::Reach::plain,
          .isa = kind == 1 ? static_cast<int>(u16(header, 26) * 100 + u16(header, 24)) : 0,
          .zstd = (flags & 0x8000) != 0};
}

/// `nvcc --concat` packs cubins into one entry, whose options list their headers.
void add_concatenated(std::string_view header, std::vector<Code>& entries) {
  const auto list = u32(header, 20);
  const auto count = list + 8 <= header.size() ? u32(header, list) : 0;
  if (count == 0 || list + 8 + count * k_entry_size > header.size()) return entries.push_back({});
  for (std::uint64_t i = 0; i < count; ++i) {
    entries.push_back(code_of(header.substr(list + 8 + i * k_entry_size)));
    entries.back().zstd |= (u64(header, 40) & 0x8000) != 0;
  }
}

/// Whether this is a plain cubin with no executable section.
bool is_empty_cubin(std::string_view cubin) {
  constexpr std::uint64_t k_header_size = 64, k_executable = 4;
  if (cubin.size() < k_header_size || !cubin.starts_with("\177ELF")) return false;
  const auto table = u64(cubin, 40), count = u16(cubin, 60);
  if (count == 0 || table > cubin.size() || count * k_header_size > cubin.size() - table) return false;
  for (std::uint64_t i = 0; i < count; ++i) {
    if ((u64(cubin, table + i * k_header_size + 8) & k_executable) != 0) return false;
  }
  return true;
}

/// Whether an entry holds no kernel. Of a packed one only the size is known, which must then be below that of
/// a kernel that does nothing. ptxas 12.9 and 13.0 make that 1,864 bytes for sm_50, at least 2,344 from sm_70
/// and 4,840 from sm_100. With no kernel they make at most 872, 1,736 and 2,248.
bool is_empty(const Code& code, std::string_view header, std::string_view payload) {
  constexpr std::uint64_t k_packed = 0x2000 | 0x8000, k_bare_ptx = 64;
  const auto size = u64(header, 56);
  if ((u64(header, 40) & k_packed) == 0) return code.kind == Code::Kind::cubin && is_empty_cubin(payload);
  if (size == 0) return false;
  if (code.kind == Code::Kind::ptx) return size <= k_bare_ptx;
  return code.kind == Code::Kind::cubin && size < (code.sm < 70 ? 1400U : code.sm < 100 ? 1900U : 3000U);
}

/// nvcc makes a container with no kernel when it links, and of a source file that has only host code.
class KernelSearch {
public:
  void add(const Code& code, bool empty) {
    if (code.kind == Code::Kind::cubin && empty) m_empty_cubins.insert(code.sm);
    if (empty) return;
    if (code.kind == Code::Kind::ptx) m_ptx.insert(code.sm);
    m_found |= code.kind != Code::Kind::ptx;
  }
  /// A cubin is made of the PTX beside it, which so has no kernel if the cubin has none.
  bool found() const { return m_found || !std::ranges::includes(m_empty_cubins, m_ptx); }

private:
  std::set<int> m_empty_cubins, m_ptx;
  bool m_found = false;
};

struct Chain {
  std::vector<Code> entries;
  bool has_kernels = false;
};

/// Moves `at` along the chain. Nothing, if the chain does not end at `end`.
std::optional<Chain> read_chain(Pass& pass, std::uint64_t& at, std::uint64_t end) {
  Chain chain;
  KernelSearch kernels;
  auto& entries = chain.entries;
  while (at < end) {
    if (end - at < k_entry_size || entries.size() > k_most_entries) return std::nullopt;
    const std::string header(pass.ahead(at, k_entry_size).substr(0, k_entry_size));
    const auto length = u32(header, 4), payload = u64(header, 8);
    if (length < k_entry_size || length > end - at || payload > end - at - length) return std::nullopt;
    if (u16(header, 2) != 0x0101) return std::nullopt;
    if (u16(header, 0) == k_concatenation && length <= k_most_entries * k_entry_size) {
      add_concatenated(pass.ahead(at, length).substr(0, length), entries);
      kernels.add({}, false);
    } else {
      const auto& code = entries.emplace_back(code_of(header));
      kernels.add(code, payload <= k_largest_empty_cubin &&
                            is_empty(code, header, pass.ahead(at + length, payload).substr(0, payload)));
    }
    at += length + payload;
  }
  std::ranges::sort(entries);
  chain.has_kernels = kernels.found();
  return chain;
}

/// The next multiple of 8 at which the magic number stands; the file's size if there is none.
std::uint64_t find_container(Pass& pass, std::uint64_t at) {
  std::uint64_t magic = 0, word = 0;
  std::memcpy(&magic, k_fatbin_magic.data(), sizeof magic);
  for (at += (8 - at % 8) % 8; at + 16 <= pass.size();) {
    const auto bytes = pass.ahead(at, 16);
    for (const char *next = bytes.data(), *last = next + bytes.size() - 16; next <= last;
         next += 8, at += 8) {
      std::memcpy(&word, next, sizeof word);
      if (word == magic) return at;
    }
  }
  return pass.size();
}

std::uint64_t skip_zeros(Pass& pass, std::uint64_t at) {
  while (at < pass.size()) {
    const auto bytes = pass.ahead(at, 1);
    if (const auto other = bytes.find_first_not_of('\0'); other != bytes.npos) return at + other;
    at += bytes.size();
  }
  return at;
}

}  // namespace

FatbinScan::FatbinScan(Pass& pass) {
  for (auto at = find_container(pass, 0); at < pass.size(); at = find_container(pass, at)) {
    const auto start = at, length = u64(pass.ahead(at, 16), 8);
    at += 16;
    auto chain = length <= pass.size() - at ? read_chain(pass, at, at + length) : std::nullopt;
    if (!chain) continue;
    at = skip_zeros(pass, at);
    m_found.push_back(
        {start, at, &m_lists.try_emplace(std::move(chain->entries)).first->first, chain->has_kernels});
    if (m_found.size() > k_most_containers || m_lists.size() > k_most_lists)
      throw OverLimit("its device code is over the limit of 262,144 containers of 1,024 kinds");
  }
  pass.finish();
}

void FatbinScan::take_section(std::uint64_t offset, std::uint64_t size) {
  auto covered = offset;
  for (auto next = std::ranges::lower_bound(m_found, offset, {}, &Container::offset);
       next != m_found.end() && next->offset - offset < size; ++next) {
    m_has_unknown |= next->offset > covered;
    covered = next->padded_end;
    next->place = next->has_kernels ? Place::registered : Place::empty;
  }
  m_has_unknown |= covered - offset < size;
}

void FatbinScan::ignore_section(std::uint64_t offset, std::uint64_t size) {
  for (auto next = std::ranges::lower_bound(m_found, offset, {}, &Container::offset);
       next != m_found.end() && next->offset - offset < size; ++next)
    next->place = Place::ignored;
}

void FatbinScan::give_to(Binary& binary) const {
  std::map<std::pair<const std::vector<Code>*, Place>, std::size_t> counts;
  for (const auto& container : m_found) {
    if (container.has_kernels || container.place == Place::empty)
      ++counts[{container.entries, container.place}];
  }
  for (const auto& [entries, unused] : m_lists) {
    if (entries.empty()) continue;
    for (const auto& [place, code] : {std::pair(Place::registered, &binary.code),
                                      {Place::elsewhere, &binary.other_code},
                                      {Place::empty, &binary.empty_code}}) {
      if (const auto count = counts[{&entries, place}]) code->push_back({entries, count});
    }
  }
  if (m_has_unknown) binary.code.push_back({{Code{}}, 1});
}

Binary read_ptx(Pass& pass) {
  Code code;
  for (const auto& line : split(pass.ahead(0, 1 << 16).substr(0, 1 << 16), '\n')) {
    const auto text = trim(line);
    if (text.starts_with(".version")) {
      const auto numbers = dotted_numbers(trim(text.substr(8)).substr(0, 5));
      if (numbers.size() == 2) code.isa = static_cast<int>(numbers[0] * 100 + numbers[1]);
    } else if (const auto at = text.find("sm_"); text.starts_with(".target") && at != text.npos) {
      const auto target = text.substr(at + 3, 4);
      const auto digits = std::min(target.find_first_not_of("0123456789"), target.size());
      code.sm = static_cast<int>(parse_integer(target.substr(0, digits)).value_or(0));
      if (target.substr(digits, 1) == "a") code.reach = Code::Reach::exact;
      if (target.substr(digits, 1) == "f") code.reach = Code::Reach::family;
      break;
    }
  }
  // A template or a fragment is no code yet.
  if (code.sm == 0 || code.isa == 0) return {};
  code.kind = Code::Kind::ptx;
  return {.format = Binary::Format::device_code, .code = {{{code}, 1}}};
}

}  // namespace cumatrix::binaries
