#include "run/cache/tree.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <mutex>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/base/time.hpp"

namespace cumatrix::run {
namespace {

constexpr std::size_t k_files_a_batch = 128;
constexpr std::uint32_t k_spread_of_times = 80'000;  // In seconds; cleaners of /tmp spare a day.

std::uint32_t crc_of(std::string_view bytes, std::uint32_t so_far = 0) {
  return static_cast<std::uint32_t>(
      crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::uint32_t crc_of_file(const std::string& path, const disk::Facts& facts) {
  if (facts.kind != disk::Facts::Kind::file) return crc_of(std::filesystem::read_symlink(path).string());
  std::uint32_t crc = 0;
  read_file_in_pieces(path, [&](std::string_view piece) { crc = crc_of(piece, crc); });
  return crc;
}

/// Takes a number and the blank after it.
template <class Number>
Number take_number(std::string_view& text) {
  Number number{};
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(std::min<std::size_t>(end - text.data() + 1, text.size()));
  return number;
}

void copy_keeping_time(const std::string& from, const std::string& to, std::int64_t modified) {
  if (disk::facts_of(from).value_or(disk::Facts{}).kind == disk::Facts::Kind::other) {
    std::filesystem::copy_symlink(from, to);
    return;
  }
  disk::copy(from, to);
  disk::set_modified(to, modified);  // Bytecode holds the time of its source.
}

/// So that the umask of the run that unpacks a file does not reach the later ones.
disk::Facts opened_to_readers(const std::string& path) {
  const auto facts = disk::facts_of(path).value_or(disk::Facts{});
  const unsigned wanted = facts.permissions | ((facts.permissions & 0100) != 0 ? 0555 : 0444);
  if (facts.kind != disk::Facts::Kind::file || facts.permissions == wanted) return facts;
  disk::set_permissions(path, wanted);
  return disk::facts_of(path).value_or(disk::Facts{});
}

}  // namespace

std::optional<Tree::About> Tree::About::read(const std::string& folder) {
  const auto facts = disk::facts_of(folder + "/seal");
  const auto words = split(facts ? read_file(folder + "/seal").value_or("") : "", ' ');
  if (!facts || words.size() != 2) return std::nullopt;
  return About{.key = words[0],
               .bytes = static_cast<std::uint64_t>(parse_integer(words[1]).value_or(0)),
               .sealed = facts->modified};
}

void Tree::list(const std::string& key, const Checksums& known) {
  m_key = key;
  // Python knows a source by its size and its time in seconds. Were two releases of one time, the bytecode
  // that an installer leaves of the first would pass for that of the second.
  m_modified = now().time_since_epoch().count() - 2 - crc_of(key) % k_spread_of_times;
  const std::string top = root() + '/';
  auto names = disk::contents_of(root()).files;
  std::sort(names.begin(), names.end());
  m_entries.resize(names.size());
  disk::in_parallel(names.size(), k_files_a_batch, [&](std::size_t i) {
    const std::string path = top + names[i];
    disk::set_modified(path, m_modified);
    const auto facts = opened_to_readers(path);
    const auto found = known.find(names[i]);
    m_entries[i] = {std::move(names[i]), facts.size, facts.permissions,
                    found == known.end() ? crc_of_file(path, facts) : found->second};
  });
  std::string text = fmt::format("{} ", m_modified);
  for (const auto& entry : m_entries)
    text += fmt::format("{} {} {} {}{}", entry.size, entry.permissions, entry.checksum, entry.name, '\0');
  write_file(m_folder + "/list", fmt::format("{} {}", crc_of(text), text));
  m_found_whole = std::chrono::steady_clock::now();
  seal();
}

bool Tree::load() {
  const auto about = About::read(m_folder);
  const std::string text = read_file(m_folder + "/list").value_or("");
  std::string_view rest = text;
  const auto checksum = take_number<std::uint32_t>(rest);
  if (!about || rest.empty() || checksum != crc_of(rest)) return false;
  m_key = about->key;
  m_modified = take_number<std::int64_t>(rest);
  while (!rest.empty()) {
    Entry& entry = m_entries.emplace_back();
    entry.size = take_number<std::uint64_t>(rest);
    entry.permissions = take_number<unsigned>(rest);
    entry.checksum = take_number<std::uint32_t>(rest);
    entry.name = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(entry.name.size() + 1, rest.size()));
  }
  return true;
}

std::vector<std::string> Tree::changes() {
  const std::lock_guard alone(m_mutex);
  const std::int64_t sealed = About::read(m_folder).value_or(About{}).sealed;
  const auto owner = disk::facts_of(m_folder + "/list").value_or(disk::Facts{}).owner;
  const std::string top = root() + '/';
  std::vector<std::string> names;
  std::mutex mutex;
  disk::in_parallel(m_entries.size(), k_files_a_batch, [&](std::size_t i) {
    const Entry& entry = m_entries[i];
    const std::string path = top + entry.name;
    const auto facts = disk::facts_of(path);
    if (facts && facts->size == entry.size && facts->permissions == entry.permissions &&
        facts->owner == owner && facts->modified == m_modified * disk::k_second &&
        (facts->changed <= sealed || crc_of_file(path, *facts) == entry.checksum))
      return;
    const std::lock_guard lock(mutex);
    names.push_back(entry.name);
  });
  std::sort(names.begin(), names.end());
  m_found_whole = names.empty() ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  return names;
}

bool Tree::is_whole() {
  const std::lock_guard alone(m_mutex);
  return std::chrono::steady_clock::now() - m_found_whole < std::chrono::seconds(1) || changes().empty();
}

void Tree::place(std::string_view prefix, const std::string& to, Sharing sharing) {
  const std::lock_guard alone(m_mutex);
  const bool linking = may_link && sharing == Sharing::link;
  // The seal must not cover what another cell did while we waited for other files.
  const bool whole = is_whole();
  std::vector<const Entry*> chosen;
  std::vector<std::string_view> folders;
  for (const auto& entry : m_entries) {
    if (!entry.name.starts_with(prefix)) continue;
    chosen.push_back(&entry);
    const auto name = std::string_view(entry.name).substr(prefix.size());
    const auto folder = name.substr(0, name.rfind('/') + 1);
    if (folders.empty() || folders.back() != folder) folders.push_back(folder);
  }
  std::sort(folders.begin(), folders.end());
  folders.erase(std::unique(folders.begin(), folders.end()), folders.end());
  const std::string source = root() + '/', target = to + '/';
  disk::in_parallel(folders.size(), 32, [&](std::size_t i) {
    std::string folder = target + std::string(folders[i]);
    folder.pop_back();
    disk::make_folders(folder);
  });
  disk::in_parallel(chosen.size(), k_files_a_batch, [&](std::size_t i) {
    const std::string& name = chosen[i]->name;
    const std::string from = source + name, path = target + name.substr(prefix.size());
    const auto link = [&] { return linking && !always_copied.contains(name) && disk::link(from, path); };
    if (!link()) {
      disk::remove_all(path);
      if (!link()) return copy_keeping_time(from, path, m_modified);
    }
    is_linked = true;
  });
  if (whole && may_link) seal();
}

void Tree::seal() const {
  std::uint64_t bytes = 0;
  for (const auto& entry : m_entries) bytes += (entry.size + 4095) / 4096 * 4096;
  // The text never changes. To replace the file would make ext4 flush it, behind gigabytes of others.
  disk::File(m_folder + "/seal", disk::File::Mode::overwrite).write(fmt::format("{} {}", m_key, bytes));
}

}  // namespace cumatrix::run
