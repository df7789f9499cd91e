#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "cumatrix/run/run.hpp"
#include "run/cache/store.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

/// A cell's place on the disk. It sweeps the cache before the cell, and trims it afterwards.
class Room {
public:
  Room(const Cell& cell, const Options& options, const index::Client& client);
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room();

  Store& store() { return m_store.value(); }
  Workspace& space() { return m_space.value(); }

private:
  Path m_cache;  ///< Empty if there is none.
  std::uint64_t m_limit;
  std::optional<Store> m_store;
  std::optional<Workspace> m_space;
};

/// Call when something has failed, with what it printed. Throws SystemError if a full disk may be why.
void require_room(const Workspace& space, std::string_view output = {});

/// For work on the cache that no result depends on. A cache that is read-only or full ends it in silence.
void as_upkeep(const std::function<void()>& work);

}  // namespace cumatrix::run
