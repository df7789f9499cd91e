#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "cumatrix/run/run.hpp"
#include "run/cache/store.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

/// A cell's place on the disk. It trims the cache afterwards.
class Room {
public:
  Room(const Cell& cell, const Options& options, const index::Client& client);
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room();

  Store& store() { return m_store.value(); }
  Workspace& space() { return m_space.value(); }

  /// Whether a disk that steps write to has so little free that it may have been full a moment ago.
  bool is_cramped() const;
  /// For a cell that a full disk has stopped. If that may be the cache's, drops what was used longest ago
  /// until `share` of the cache is left, but nothing that the cell has taken. Returns whether any went.
  bool give_way(double share);

private:
  Path m_cache;  ///< Empty if there is none.
  std::uint64_t m_limit;
  bool m_may_drop;  ///< For want of space.
  std::optional<Store> m_store;
  std::optional<Workspace> m_space;
};

bool speaks_of_a_full_disk(std::string_view text);

/// Call when something has failed, with what it printed. Throws SystemError if a full disk may be why.
void require_room(const Workspace& space, std::string_view output = {});

/// For work on the cache that no result depends on. A cache that is read-only or full ends it in silence.
void as_upkeep(const std::function<void()>& work);

}  // namespace cumatrix::run
