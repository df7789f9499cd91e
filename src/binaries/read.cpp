#include "cumatrix/binaries/read.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <numeric>
#include <thread>

#include "binaries/bytes.hpp"
#include "binaries/formats.hpp"
#include "binaries/member_stream.hpp"
#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_largest_member = 8ULL << 30;
/// Deflate reaches 1,032 to 1, and real libraries about 10 to 1.
constexpr std::uint64_t k_bomb_size = 64 << 20, k_bomb_ratio = 100;
/// For the ends that all threads keep at one time.
constexpr std::uint64_t k_memory = 112 << 20;

class TextStream final : public Stream {
public:
  explicit TextStream(std::string_view bytes) : m_bytes(bytes) {}

  std::uint64_t size() const override { return m_bytes.size(); }
  void rewind() override { m_position = 0; }
  void read(char* out, std::size_t count) override { m_position += m_bytes.copy(out, count, m_position); }

private:
  std::string_view m_bytes;
  std::size_t m_position = 0;
};

Binary read_by_format(Pass& pass, std::string_view name) {
  const auto start = pass.ahead(0, 8);
  if (start.starts_with("\177ELF")) return read_elf(pass);
  if (start.starts_with("MZ")) return read_pe(pass);
  if (!start.starts_with(k_fatbin_magic)) return name.ends_with(".ptx") ? read_ptx(pass) : Binary{};
  Binary binary{.format = Binary::Format::device_code};
  FatbinScan scan(pass);
  scan.take_section(0, pass.size());
  scan.give_to(binary);
  // Loose LTO-IR is input to nvJitLink.
  std::erase_if(binary.code, [](const Containers& containers) {
    return std::ranges::all_of(containers.entries,
                               [](const Code& code) { return code.kind == Code::Kind::lto; });
  });
  return binary;
}

Binary or_its_fault(const auto& read) {
  try {
    return read();
  } catch (const OverLimit& fault) {
    return {.fault = fault.what(), .over_limit = true};
  } catch (const Malformed& fault) {
    return {.fault = fault.what()};
  }
}

Binary read_member(std::ifstream& file, const MemberInFile& place) {
  const auto& member = place.member;
  MemberStream stream(file, place);
  stream.rewind();
  Pass pass(stream);
  const bool is_bomb = member.size > k_bomb_size && member.size / k_bomb_ratio > member.span;
  if (is_bomb || member.size > k_largest_member) {
    const auto start = pass.ahead(0, 8);
    if (!member.is_library() && !start.starts_with("\177ELF") && !start.starts_with("MZ") &&
        !start.starts_with(k_fatbin_magic))
      return {};
    throw OverLimit(is_bomb ? "it unpacks to over 64 MiB and over 100 times its size, as a zip bomb does"
                            : "it is over the limit of 8 GiB");
  }
  return read_by_format(pass, member.path);
}

std::ifstream open_wheel(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw SystemError("cannot read " + path.generic_string());
  return file;
}

/// Hands out members, the largest first, but a small one while a large one would take too much memory.
class MemberQueue {
public:
  explicit MemberQueue(const std::vector<MemberInFile>& members)
      : m_members(members), m_left(members.size()) {
    std::iota(m_left.begin(), m_left.end(), 0);
    std::ranges::sort(m_left, std::greater(), [&](std::size_t i) { return members[i].member.size; });
  }

  /// `done` is the one that this thread took last.
  std::optional<std::size_t> next(std::optional<std::size_t> done) {
    std::unique_lock lock(m_mutex);
    if (done) m_used -= cost_of(*done);
    m_freed.notify_all();
    const auto fits = [&](std::size_t i) { return m_used + cost_of(i) <= k_memory; };
    m_freed.wait(lock, [&] { return m_left.empty() || fits(m_left.back()); });
    if (m_left.empty()) return std::nullopt;
    const auto largest = std::partition_point(m_left.begin(), m_left.end(), std::not_fn(fits));
    const auto taken = *largest;
    m_left.erase(largest);
    m_used += cost_of(taken);
    return taken;
  }

  void abandon() {
    const std::lock_guard lock(m_mutex);
    m_left.clear();
    m_freed.notify_all();
  }

private:
  std::uint64_t cost_of(std::size_t i) const {
    return std::min(m_members[i].member.size, 2 * Pass::k_end_size);
  }

  const std::vector<MemberInFile>& m_members;
  std::deque<std::size_t> m_left;
  std::uint64_t m_used = 0;
  std::mutex m_mutex;
  std::condition_variable m_freed;
};

}  // namespace

Binary read_binary(std::string_view bytes, std::string_view name) {
  TextStream stream(bytes);
  return read_binary(stream, name);
}

Binary read_binary(Stream& stream, std::string_view name) {
  return or_its_fault([&] {
    Pass pass(stream);
    return read_by_format(pass, name);
  });
}

std::vector<Binary> read_members(const std::vector<MemberInFile>& members) {
  std::vector<Binary> binaries(members.size());
  MemberQueue queue(members);
  const auto work = [&] {
    std::ifstream file;
    const Path* open = nullptr;
    try {
      for (auto i = queue.next({}); i; i = queue.next(i)) {
        const auto& place = members[*i];
        if (!open || *open != place.file) file = open_wheel(place.file);
        open = &place.file;
        binaries[*i] = or_its_fault([&] { return read_member(file, place); });
      }
    } catch (...) {
      queue.abandon();
      throw;
    }
  };
  // A thread costs more than a small wheel does.
  std::uint64_t bytes = 0;
  for (const auto& place : members) bytes += place.member.span;
  std::vector<std::future<void>> others;
  while (others.size() + 1 <
         std::min<std::uint64_t>({std::thread::hardware_concurrency(), members.size(), bytes >> 18}))
    others.push_back(std::async(std::launch::async, work));
  work();
  for (auto& other : others) other.get();
  return binaries;
}

Directory read_directory(const Path& wheel) {
  auto file = open_wheel(wheel);
  std::string bytes;
  auto directory =
      Directory::read(std::filesystem::file_size(wheel), [&](std::uint64_t offset, std::uint64_t count) {
        bytes.resize(count);
        file.seekg(static_cast<std::streamoff>(offset));
        return file.read(bytes.data(), static_cast<std::streamsize>(count)) ? std::string_view(bytes)
                                                                            : std::string_view();
      });
  if (!directory) throw SystemError("cannot read " + wheel.generic_string());
  return std::move(*directory);
}

Contents read_wheel(const Path& wheel) {
  Contents contents{std::make_shared<const Directory>(read_directory(wheel))};
  std::vector<MemberInFile> members;
  for (const auto& member : contents.directory->members) {
    const auto is_source = [&](std::string_view suffix) { return member.key.ends_with(suffix); };
    if (std::ranges::none_of(std::array{".py", ".pyi", ".h", ".hpp", ".cuh"}, is_source))
      members.push_back({wheel, member});
  }
  auto binaries = read_members(members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (binaries[i].format != Binary::Format::other || members[i].member.is_library())
      contents.binaries[members[i].member.path] = std::make_shared<const Binary>(std::move(binaries[i]));
  }
  return contents;
}

}  // namespace cumatrix::binaries
