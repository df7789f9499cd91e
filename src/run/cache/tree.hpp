#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cumatrix/base/disk.hpp"

namespace cumatrix::run {

/// The CRC-32 of files by their names, as far as whoever wrote them knows it.
using Checksums = std::unordered_map<std::string, std::uint32_t>;

/// Unpacked files that cells share through hard links, with a list that tells whether they have changed.
///
/// All have one modification time, which any write moves. A program can set that back, but not the time
/// of the inode, which links move too. So the tree is sealed after we link or unlink it, and a file whose
/// inode is newer than the seal is read, and held against its checksum. Several threads may check and
/// place it.
class Tree {
public:
  struct Entry {
    std::string name;  ///< From root(), with `/`.
    std::uint64_t size = 0;
    unsigned permissions = 0;
    std::uint32_t checksum = 0;
  };
  /// What the Store needs to know of a tree, without its list.
  struct About {
    std::string key;
    std::uint64_t bytes = 0;
    std::int64_t sealed = 0;  ///< As disk::Facts has times. It is also the last use.

    static std::optional<About> read(const std::string& folder);
  };

  enum class Sharing { link, copy };

  explicit Tree(std::string folder) : m_folder(std::move(folder)) {}

  /// Lists what was put under root(), and so completes the tree.
  void list(const std::string& key, const Checksums& known);
  /// False if there is no whole list.
  bool load();

  const std::string& folder() const { return m_folder; }
  const std::string& key() const { return m_key; }
  std::string root() const { return m_folder + "/files"; }
  /// Sorted by name.
  const std::vector<Entry>& entries() const { return m_entries; }

  /// The names of the files that are no longer as listed.
  std::vector<std::string> changes();
  /// Whether changes() finds none, or found none within the last second.
  bool is_whole();
  /// Puts the files under `prefix`, which is empty or ends in `/`, into the folder `to`, over any that are
  /// there. They are hard links where that is allowed and possible, and else copies.
  void place(std::string_view prefix, const std::string& to, Sharing sharing = Sharing::link);
  /// Call after removing links to its files, and only if changes() found none just before that.
  void seal() const;

  bool may_link = true;
  std::set<std::string> always_copied;  ///< Files that a step was once seen to edit.
  std::atomic<bool> is_linked = false;

private:
  std::string m_folder;
  std::string m_key;
  std::int64_t m_modified = 0;  ///< In whole seconds, which archivers keep.
  std::vector<Entry> m_entries;
  std::chrono::steady_clock::time_point m_found_whole;
  std::recursive_mutex m_mutex;  ///< A check in the midst of linking would read each file.
};

}  // namespace cumatrix::run
