#include "cumatrix/binaries/directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "binaries/bytes.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_end_size = 22;
constexpr std::uint64_t k_longest_tail = k_end_size + 0xffff + 20;
constexpr std::uint64_t k_see_zip64 = 0xffffffff;

/// Zip64 moves the fields that overflow into an extra record, in this order.
void widen_fields(std::string_view extra, std::initializer_list<std::uint64_t*> fields) {
  for (std::uint64_t at = 0; at + 4 <= extra.size(); at += 4 + u16(extra, at + 2)) {
    if (u16(extra, at) != 1) continue;
    for (auto* field : fields) {
      if (*field != k_see_zip64) continue;
      *field = u64(extra, at + 4);
      at += 8;
    }
    return;
  }
}

/// `start` is where the table lies, and `shift` how many bytes were put before the archive.
std::vector<Member> members_in(std::string_view table, std::uint64_t start, std::uint64_t shift) {
  std::vector<Member> members;
  for (std::uint64_t at = 0; at < table.size();) {
    const auto entry = slice(table, at, 46);
    if (!entry.starts_with("PK\1\2")) throw Malformed("its zip directory is damaged");
    Member member{.path = std::string(slice(table, at + 46, u16(entry, 28))),
                  .crc = static_cast<std::uint32_t>(u32(entry, 16)),
                  .size = u32(entry, 24),
                  .offset = u32(entry, 42),
                  .span = u32(entry, 20),
                  .method = static_cast<int>(u16(entry, 10))};
    at += 46 + member.path.size();
    widen_fields(slice(table, at, u16(entry, 30)), {&member.size, &member.span, &member.offset});
    at += u16(entry, 30) + u16(entry, 32);
    member.offset += shift;
    members.push_back(std::move(member));
  }
  std::ranges::sort(members, {}, &Member::offset);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto next = i + 1 < members.size() ? members[i + 1].offset : start;
    // Members that share their bytes are how a small archive unpacks to terabytes.
    if (next <= members[i].offset || next - members[i].offset < members[i].span)
      throw Malformed("its members overlap, as in a zip bomb");
    members[i].span = next - members[i].offset;
  }
  std::erase_if(members, [](const Member& member) { return member.path.ends_with('/'); });
  return members;
}

/// A decimal number and the blank after it.
std::uint64_t take_number(std::string_view& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const auto length = static_cast<std::size_t>(end - text.data());
  if (error != std::errc() || length == text.size()) throw Malformed("a stored directory is damaged");
  text.remove_prefix(length + 1);
  return value;
}

}  // namespace

std::string Member::installed_path() const {
  const auto slash = path.find('/');
  const std::string_view whole(path);
  if (slash == std::string::npos || !whole.substr(0, slash).ends_with(".data")) return path;
  const auto rest = whole.substr(slash + 1);
  if (rest.starts_with("purelib/") || rest.starts_with("platlib/")) return std::string(rest.substr(8));
  // Each package has a folder of its own for headers.
  return rest.starts_with("headers/") ? path : ".data/" + std::string(rest);
}

std::string_view Member::filename() const {
  return std::string_view(path).substr(path.rfind('/') + 1);
}

bool Member::is_library() const {
  const auto name = std::string_view(key).substr(key.rfind('/') + 1);
  if (name.ends_with(".so") || name.ends_with(".pyd") || name.ends_with(".dll")) return true;
  const auto suffix = name.find(".so.");
  return suffix != std::string_view::npos &&
         name.find_first_not_of("0123456789.", suffix + 4) == std::string_view::npos;
}

Directory Directory::of(std::vector<Member> members) {
  for (auto& member : members) member.key = to_lower(member.installed_path());
  if (!std::ranges::is_sorted(members, {}, &Member::key)) std::ranges::stable_sort(members, {}, &Member::key);
  return {std::move(members)};
}

std::optional<Directory> Directory::read(std::uint64_t size, const Reader& read) {
  const auto tail_size = std::min(size, k_longest_tail);
  const auto tail = read(size - tail_size, tail_size);
  if (tail.size() < tail_size) return std::nullopt;
  const auto at = tail_size < k_end_size ? tail.npos : tail.rfind("PK\5\6", tail_size - k_end_size);
  if (at == tail.npos) throw Malformed("it is no zip file, or is cut short");
  std::uint64_t end = size - tail_size + at, length = u32(tail, at + 12), start = u32(tail, at + 16);
  if (at >= 20 && tail.substr(at - 20).starts_with("PK\6\7")) {
    end = u64(tail, at - 12);
    if (end > size || size - end < 56) throw Malformed("its zip directory is damaged");
    const auto record = read(end, 56);
    if (record.size() < 56) return std::nullopt;
    length = u64(record, 40);
    start = u64(record, 48);
  }
  if (length > end || start > end - length) throw Malformed("its zip directory is damaged");
  if (length > k_limit)
    throw OverLimit(fmt::format("its zip directory is over the limit of {} MiB", k_limit >> 20));
  const auto table = read(end - length, length);
  if (table.size() < length) return std::nullopt;
  return of(members_in(table, end - length, end - length - start));
}

// A line a member. Its path is given by what it shares with the last, and the length of the rest.
std::string Directory::to_string() const {
  std::string text;
  std::string_view last;
  for (const auto& member : members) {
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(last, member.path).in1 - last.begin());
    last = member.path;
    text += fmt::format("{} {} {} {} {} {} {} {}\n", member.crc, member.size, member.offset, member.span,
                        member.method, shared, last.size() - shared, last.substr(shared));
  }
  return text;
}

Directory Directory::parse(std::string_view text) {
  std::vector<Member> members;
  std::string path;
  while (!text.empty()) {
    Member member{.crc = static_cast<std::uint32_t>(take_number(text)),
                  .size = take_number(text),
                  .offset = take_number(text),
                  .span = take_number(text),
                  .method = static_cast<int>(take_number(text))};
    path.resize(slice(path, 0, take_number(text)).size());
    const auto length = take_number(text);
    member.path = path += slice(text, 0, length);
    text.remove_prefix(length + slice(text, length, 1).size());
    members.push_back(std::move(member));
  }
  return of(std::move(members));
}

}  // namespace cumatrix::binaries
