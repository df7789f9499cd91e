#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "run/cache/tree.hpp"

namespace cumatrix::run {

/// The cache's unpacked trees by key, as one cell uses them. What it hands out stays until it is destroyed,
/// whatever other runs evict. Several threads may find and add at once.
///
/// In the cache, `keys/KEY` names a folder of `trees/`. Each folder there has a lock, and one that is
/// neither locked nor named by a key is rubbish. A run marks each tree that it may link, until it has left
/// that tree whole.
class Store {
public:
  /// Where `cache` cannot be written, its trees are copied, and new ones go in a temporary folder.
  explicit Store(const Path& cache);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Whether what is added outlasts this run.
  bool lasts() const { return !m_temporary; }
  /// Null if there is none, or if it has changed. A key has only letters, digits, `.` and `-`.
  Tree* find(const std::string& key);
  /// Call before a tree is placed. False if it has changed since it was found, and it is then never found
  /// again. A linked one is left to take_edits().
  bool may_place(Tree& tree);
  /// An empty tree, whose root() the caller fills before add().
  Tree& start();
  /// Makes it the tree that `key` names.
  void add(Tree& tree, const std::string& key, const Checksums& known = {});

  /// A new folder for environments: a temporary one, unless links reach only one in the cache and programs
  /// can run there. It goes with this object or, if we are killed, at the next sweep.
  Path scratch();

  struct Edit {
    const Tree* tree;
    std::vector<std::string> names;
    bool surely_ours;  ///< Any other run that had the tree with us has left it whole.
  };
  /// The linked trees that have changed since the last call. They are never found again, and the same files
  /// of the next tree under that key are copied.
  std::vector<Edit> take_edits();
  /// Removes the scratch folders and seals the trees, which spares the next run from reading them. Call
  /// take_edits() just before.
  void close();

private:
  struct Lease {
    explicit Lease(std::string folder) : tree(std::move(folder)) {}

    Tree tree;
    bool named = false;  ///< By a key, so that it outlasts us.
    bool edited = false;
  };

  void open(const std::string& root);
  Lease& hold(const std::string& folder, bool lock);
  Tree* find_in(const std::string& root, const std::string& key);
  void mark_as_used(Lease& lease);
  void retire(const Tree& tree, const std::vector<std::string>& edited);
  void remove_scratch();

  std::string m_cache;
  std::string m_root;  ///< The cache, or the temporary folder.
  std::string m_name;  ///< Of this run's marks.
  std::optional<TemporaryFolder> m_temporary;
  std::optional<disk::Locks> m_locks;
  std::mutex m_mutex;
  std::list<Lease> m_leases;
  std::list<TemporaryFolder> m_scratch;
};

}  // namespace cumatrix::run
