#include "run/environment/room.hpp"

#include <algorithm>
#include <array>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::run {
namespace {

constexpr std::uint64_t k_reserve = 1'000'000'000;

/// What cannot be fetched again is not dropped for want of space.
bool can_refill(const index::Client& client) {
  return !client.options().offline && client.options().replay.empty();
}

/// Trims the cache by what its disk lacks of the reserve, which on a small disk is a twentieth.
void restore_reserve(const Path& cache) {
  const auto space = disk::space_at(cache.string());
  if (!space) return;
  const std::uint64_t reserve = std::min(k_reserve, space->total / 20);
  if (space->free >= reserve) return;
  const std::uint64_t held = measure_cache(cache).bytes();
  trim_cache(cache, held - std::min(held, reserve - space->free));
}

/// What failed to fit is often gone by the time we look, so a disk counts as short of space for as long as
/// the cache holds more than is free.
bool is_short_of_space(const Path& folder, std::uint64_t cached) {
  const auto space = disk::space_at(folder.string());
  return space && space->free < std::max(k_reserve, cached);
}

}  // namespace

void make_room(const Options& options, const index::Client& client) {
  if (options.existing) return;
  as_upkeep([&] {
    const Path cache = index::open_cache(client.options().cache_folder);
    sweep_cache(cache);
    if (can_refill(client)) restore_reserve(cache);
  });
}

Room::Room(const Cell& cell, const Options& options, const index::Client& client)
    : m_limit(options.cache_limit), m_may_drop(can_refill(client)) {
  if (!options.existing) as_upkeep([&] { m_cache = index::open_cache(client.options().cache_folder); });
  Store& store = m_store.emplace(m_cache);
  m_space.emplace(options.keep.empty() ? store.scratch() / "cell" : options.keep / cell.id);
  if (options.quiet) m_space->mute();
}

Room::~Room() {
  m_space.reset();
  m_store.reset();
  if (m_cache.empty() || interrupted()) return;
  as_upkeep([&] {
    trim_cache(m_cache, m_limit);
    if (m_may_drop) restore_reserve(m_cache);
  });
}

bool Room::is_cramped() const {
  std::uint64_t cached = 0;
  if (!m_cache.empty()) as_upkeep([&] { cached = measure_cache(m_cache).bytes(); });
  std::error_code ignored;
  return std::ranges::any_of(
      std::array{m_space.value().folder(), std::filesystem::temp_directory_path(ignored), Path(".")},
      [&](const Path& folder) { return is_short_of_space(folder, cached); });
}

bool Room::give_way(double share) {
  if (m_cache.empty() || !m_may_drop) return false;
  bool dropped = false;
  as_upkeep([&] {
    const std::uint64_t held = measure_cache(m_cache).bytes();
    if (!is_short_of_space(m_cache, held)) return;
    trim_cache(m_cache, static_cast<std::uint64_t>(static_cast<double>(held) * share));
    dropped = measure_cache(m_cache).bytes() < held;
  });
  return dropped;
}

bool speaks_of_a_full_disk(std::string_view text) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(
      std::array{"no space left on device", "disk quota exceeded", "not enough space on the disk"},
      [&](const char* words) { return lower.find(words) != std::string::npos; });
}

void require_room(const Workspace& space, std::string_view output) {
  if (speaks_of_a_full_disk(output)) throw SystemError("the disk is full: no space left on device");
  if (output.find("File too large") != std::string_view::npos)
    throw SystemError("the disk is full: file too large");
  try {
    AtomicFile(space.folder() / "room").write(std::string(1 << 20, '\0'));
  } catch (const SystemError& error) {
    throw SystemError(std::string("the disk is full: ") + error.what());
  }
}

void as_upkeep(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error&) {
    return;
  }
}

}  // namespace cumatrix::run
