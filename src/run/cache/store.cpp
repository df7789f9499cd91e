#include "run/cache/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/process.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::run {
namespace {

constexpr std::string_view k_mark = "user-";

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::string name_of(const Tree& tree) {
  return tree.folder().substr(tree.folder().rfind('/') + 1);
}

/// Empty for what cannot be read, which is then a miss.
std::string text_in(const std::string& path) {
  try {
    return read_file(path).value_or("");
  } catch (const SystemError&) {
    return {};
  }
}

std::vector<std::string> marks_on(const Tree& tree) {
  auto names = disk::names_in(tree.folder());
  std::erase_if(names, [](const std::string& name) { return !name.starts_with(k_mark); });
  return names;
}

/// Whether programs beside this file could run, and be found through PATH.
bool could_hold_programs(const std::string& file) {
  try {
    disk::make_executable(file);
  } catch (const SystemError&) {
    return false;
  }
  return disk::may_execute(file) && file.find(path_separator()) == std::string::npos;
}

}  // namespace

Store::Store(const Path& cache)
    : m_cache(cache.generic_string()), m_name(std::string(k_mark) + random_name()) {
  try {
    if (cache.empty()) throw SystemError("there is no cache");
    open(m_cache);
  } catch (const SystemError&) {
    m_leases.clear();
    open(m_temporary.emplace().path().generic_string());
  }
}

Store::~Store() {
  remove_scratch();
}

/// The first lease is this run's own folder, where it notes its scratch folders for a sweep.
void Store::open(const std::string& root) {
  m_root = root;
  m_locks.emplace(root + "/locks");
  write_file(start().folder() + "/scratch", "\n");
}

Store::Lease& Store::hold(const std::string& folder, bool lock) {
  const std::lock_guard guard(m_mutex);
  Lease& lease = m_leases.emplace_back(folder);
  lease.tree.may_link = lock;
  if (lock) {
    if (m_locks->try_alone(name_of(lease.tree))) {
      for (const auto& mark : marks_on(lease.tree)) disk::remove_all(folder + '/' += mark);
    }
    m_locks->share(name_of(lease.tree));
  }
  return lease;
}

Tree& Store::start() {
  Tree& tree = hold(m_root + "/trees/" + random_name(), true).tree;
  disk::make_folders(tree.root());
  return tree;
}

void Store::mark_as_used(Lease& lease) {
  Tree& tree = lease.tree;
  try {
    if (tree.may_link) const disk::File mark(tree.folder() + '/' + m_name, disk::File::Mode::create);
  } catch (const SystemError&) {
    tree.may_link = false;  // It is another user's, such as that of root in a container.
  }
  for (auto& name : split(text_in(m_root + "/edited/" + tree.key()), '\n')) tree.always_copied.insert(name);
  const std::lock_guard guard(m_mutex);
  lease.named = true;
}

void Store::add(Tree& tree, const std::string& key, const Checksums& known) {
  tree.list(key, known);
  std::unique_lock guard(m_mutex);
  Lease& lease =
      *std::find_if(m_leases.begin(), m_leases.end(), [&](auto& held) { return &held.tree == &tree; });
  guard.unlock();
  mark_as_used(lease);
  write_file(m_root + "/keys/" + key, name_of(tree));
}

Tree* Store::find(const std::string& key) {
  Tree* tree = find_in(m_root, key);
  return tree || !m_temporary || m_cache.empty() ? tree : find_in(m_cache, key);
}

bool Store::may_place(Tree& tree) {
  if (tree.is_linked || tree.is_whole()) return true;
  const std::lock_guard guard(m_mutex);
  for (auto& lease : m_leases) lease.edited = lease.edited || &lease.tree == &tree;
  return false;
}

Tree* Store::find_in(const std::string& root, const std::string& key) {
  const std::string name = text_in(root + "/keys/" + key);
  if (name.empty() || name.find_first_not_of("0123456789abcdef") != std::string::npos) return nullptr;
  const std::string folder = root + "/trees/" + name;
  {
    const std::lock_guard guard(m_mutex);
    for (auto& held : m_leases) {
      if (held.tree.folder() == folder) return held.named && !held.edited ? &held.tree : nullptr;
    }
  }
  Lease& lease = hold(folder, root == m_root);
  lease.edited = true;  // Until it is found whole.
  try {
    if (!lease.tree.load() || lease.tree.key() != key || !lease.tree.changes().empty()) return nullptr;
  } catch (const std::runtime_error&) {
    return nullptr;
  }
  lease.edited = false;
  mark_as_used(lease);
  return &lease.tree;
}

Path Store::scratch() {
  const std::string own = m_leases.front().tree.folder();
  const Path folder = m_scratch.emplace_back().path();
  append_to_file(own + "/scratch", folder.generic_string() + "\n");
  // Two mounts of one disk take no links between them either, so only a trial tells.
  const std::string trial = folder.generic_string() + "/trial";
  const bool linked = disk::link(own + "/scratch", trial);
  disk::remove_all(trial);
  return linked || !could_hold_programs(own + "/scratch") ? folder : Path(start().root());
}

void Store::retire(const Tree& tree, const std::vector<std::string>& edited) {
  const std::string key = m_root + "/keys/" + tree.key();
  if (text_in(key) == name_of(tree)) disk::remove_all(key);
  append_to_file(m_root + "/edited/" + tree.key(), join(edited, "\n") + "\n");
}

std::vector<Store::Edit> Store::take_edits() {
  std::vector<Edit> edits;
  for (auto& lease : m_leases) {
    if (!lease.tree.is_linked || lease.edited) continue;
    auto names = lease.tree.changes();
    if (names.empty()) continue;
    lease.edited = true;
    // A file that was removed from the cache is still whole in the environments.
    std::erase_if(names, [&](const auto& name) { return !disk::facts_of(lease.tree.root() + '/' += name); });
    retire(lease.tree, names);
    const bool ours = names.empty() || marks_on(lease.tree) == std::vector{m_name};
    edits.push_back({&lease.tree, std::move(names), ours});
  }
  return edits;
}

void Store::remove_scratch() {
  m_scratch.clear();
  for (const auto& lease : m_leases) {
    if (!lease.named && !lease.edited) disk::remove_all(lease.tree.folder());
  }
}

void Store::close() {
  remove_scratch();
  for (const auto& lease : m_leases) {
    if (lease.edited || !lease.tree.may_link) continue;
    if (lease.tree.is_linked) lease.tree.seal();
    disk::remove_all(lease.tree.folder() + '/' + m_name);
  }
}

}  // namespace cumatrix::run
