#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/run/cache.hpp"
#include "run/cache/tree.hpp"

namespace cumatrix::run {
namespace {

struct CacheEntry {
  CacheUsage::Part CacheUsage::* part;
  std::string name;  ///< Of a tree; else the path from the cache.
  std::uint64_t bytes = 0;
  std::int64_t used = 0;
};

std::vector<CacheEntry> entries_in_cache(const std::string& cache) {
  std::vector<CacheEntry> entries;
  const std::string top = cache + '/', trees = top + "trees/";
  for (auto& name : disk::names_in(trees)) {
    if (const auto about = Tree::About::read(trees + name))
      entries.push_back({&CacheUsage::unpacked, std::move(name), about->bytes, about->sealed});
  }
  for (const auto& kind : disk::names_in(cache)) {
    if (kind == "trees" || kind == "keys") continue;
    for (const auto& file : disk::contents_of(top + kind).files) {
      std::string name = kind + '/' += file;
      if (const auto facts = disk::facts_of(top + name)) {
        entries.push_back({kind == "wheels" ? &CacheUsage::downloads : &CacheUsage::answers, std::move(name),
                           facts->size, facts->modified});
      }
    }
  }
  return entries;
}

/// The file of the key that names this tree, if one does.
std::optional<std::string> key_of_tree(const std::string& cache, const std::string& name) {
  const auto about = Tree::About::read(cache + "/trees/" + name);
  if (!about || about->key.find_first_of("/\\") != std::string::npos) return std::nullopt;
  std::string key = cache + "/keys/" + about->key;
  return read_file(key) == name ? std::optional(std::move(key)) : std::nullopt;
}

/// False if a run uses it, or if a key names it and it is to go only `as_rubbish`.
bool remove_unused_tree(const std::string& cache, disk::Locks& locks, const std::string& name,
                        bool as_rubbish) {
  if (!locks.try_alone(name)) return false;
  const std::string folder = cache + "/trees/" + name;
  const auto key = key_of_tree(cache, name);
  const bool goes = !key || !as_rubbish;
  if (goes) {
    if (key) disk::remove_all(*key);
    for (const auto& scratch : split(read_file(folder + "/scratch").value_or(""), '\n')) {
      if (glob_match("cumatrix-????????????", Path(scratch).filename().string())) disk::remove_all(scratch);
    }
    disk::remove_all(folder);
  }
  locks.release(name);
  return goes;
}

/// A file that another process is still writing has no lock, but is young.
bool is_unfinished(const CacheEntry& entry) {
  return entry.name.ends_with(".tmp");
}

bool is_abandoned(const CacheEntry& entry) {
  return is_unfinished(entry) && now().time_since_epoch().count() - entry.used / disk::k_second > 3600;
}

}  // namespace

CacheUsage measure_cache(const Path& cache) {
  CacheUsage usage;
  for (const auto& entry : entries_in_cache(cache.generic_string())) {
    ++(usage.*entry.part).entries;
    (usage.*entry.part).bytes += entry.bytes;
  }
  return usage;
}

void sweep_cache(const Path& cache) {
  const std::string root = cache.generic_string();
  disk::Locks locks(root + "/locks");
  for (const auto& name : disk::names_in(root + "/trees")) {
    if (!key_of_tree(root, name)) remove_unused_tree(root, locks, name, true);
  }
}

void trim_cache(const Path& cache, std::uint64_t limit) {
  sweep_cache(cache);
  const std::string root = cache.generic_string();
  disk::Locks locks(root + "/locks");
  auto entries = entries_in_cache(root);
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.used < b.used; });
  std::uint64_t bytes = 0;
  for (const auto& entry : entries) bytes += entry.bytes;
  for (const auto& entry : entries) {
    const bool over = bytes > limit || limit == 0;
    if (entry.part == &CacheUsage::unpacked) {
      if (over && remove_unused_tree(root, locks, entry.name, false)) bytes -= entry.bytes;
    } else if (is_abandoned(entry) || (over && !is_unfinished(entry))) {
      const Path file = cache / entry.name;
      std::error_code in_use;
      if (std::filesystem::remove(file, in_use)) bytes -= entry.bytes;
      if (entry.part == &CacheUsage::downloads) std::filesystem::remove(file.parent_path(), in_use);
    }
  }
}

}  // namespace cumatrix::run
