#include "run/environment/room.hpp"

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::run {

Room::Room(const Cell& cell, const Options& options, const index::Client& client)
    : m_limit(options.cache_limit) {
  if (!options.existing) {
    as_upkeep([&] {
      m_cache = index::open_cache(client.options().cache_folder);
      sweep_cache(m_cache);
    });
  }
  Store& store = m_store.emplace(m_cache);
  m_space.emplace(options.keep.empty() ? store.scratch() / "cell" : options.keep / cell.id);
}

Room::~Room() {
  m_space.reset();
  m_store.reset();
  if (!m_cache.empty() && !interrupted()) as_upkeep([&] { trim_cache(m_cache, m_limit); });
}

void require_room(const Workspace& space, std::string_view output) {
  for (const std::string_view words :
       {"No space left on device", "Disk quota exceeded", "File too large", "not enough space on the disk"}) {
    if (output.find(words) != std::string_view::npos)
      throw SystemError("the disk is full: " + std::string(words));
  }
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
