#include "run/cache/bytecode.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "run/cache/unpack_wheel.hpp"

namespace cumatrix::run {
namespace {

bool is_source(const Tree::Entry& entry) {
  return entry.name.ends_with(".py") && entry.name.starts_with(k_site);
}

bool has_file(const Tree& tree, const std::string& name) {
  const auto found =
      std::lower_bound(tree.entries().begin(), tree.entries().end(), name,
                       [](const auto& entry, const auto& sought) { return entry.name < sought; });
  return found != tree.entries().end() && found->name == name;
}

}  // namespace

Bytecode::Bytecode(Store& store, const Interpreter& python, const Workspace& space)
    : m_store(store), m_python(python.executable), m_version(python.version), m_space(space) {}

/// By the tree and not the wheel, since bytecode holds the time of its source.
std::string Bytecode::key_of(const Tree& wheel) const {
  return fmt::format("{}-{}", Path(wheel.folder()).filename().string(), m_version.to_string());
}

std::string Bytecode::compiled_name(const std::string& source) const {
  const auto name = source.rfind('/') + 1;
  return fmt::format("{}__pycache__/{}cpython-3{}.pyc", source.substr(0, name),
                     source.substr(name, source.size() - name - 2), m_version.minor);
}

Tree* Bytecode::find(const Tree& wheel) {
  return m_store.find(key_of(wheel));
}

Bytecode::Job Bytecode::whole(const Tree& wheel) {
  Job job{&wheel};
  for (const auto& entry : wheel.entries()) {
    if (is_source(entry)) job.sources.push_back(entry.name);
  }
  std::stable_partition(job.sources.begin(), job.sources.end(),
                        [](const std::string& name) { return name.find("/tests/") == std::string::npos; });
  return job;
}

Bytecode::Job Bytecode::missed_in(const Path& site_packages, const Tree& wheel) {
  const Tree* known = find(wheel);
  const std::string site = site_packages.generic_string() + '/';
  Job job{&wheel};
  std::string folder;
  std::vector<std::string> names;
  for (const auto& entry : wheel.entries()) {
    if (!is_source(entry)) continue;
    const auto own = std::string_view(entry.name).substr(0, entry.name.rfind('/') + 1);
    if (own != folder) {
      folder = own;
      names = disk::names_in(site + folder.substr(k_site.size()) + "__pycache__");
      std::sort(names.begin(), names.end());
    }
    if (names.empty()) continue;
    const std::string compiled = compiled_name(entry.name);
    if (std::binary_search(names.begin(), names.end(), compiled.substr(compiled.rfind('/') + 1)) &&
        !(known && has_file(*known, compiled)))
      job.sources.push_back(entry.name);
  }
  return job;
}

void Bytecode::compile(const std::vector<Job>& jobs, const Path& stop) {
  std::vector<std::pair<const Tree*, Tree*>> made;
  std::string lines;
  for (const auto& job : jobs) {
    if (job.sources.empty()) continue;
    Tree& tree = *made.emplace_back(job.wheel, &m_store.start()).second;
    for (const auto& source : job.sources)
      lines += fmt::format("{}/{}\n{}/{}\n", job.wheel->root(), source, tree.root(), compiled_name(source));
  }
  if (made.empty()) return;
  const std::string list = made.front().second->folder() + "/job";
  write_file(list, lines);
  run_process({.arguments = {m_python.string(), "-I", "-S", m_space.probe().string(), "bytecode", list,
                             stop.string()},
               .time_limit = std::chrono::minutes(5)});
  disk::remove_all(list);
  for (const auto& [wheel, tree] : made) {
    const auto is_compiled = [](const std::string& name) { return name.ends_with(".pyc"); };
    const auto names = disk::contents_of(tree->root()).files;
    if (std::ranges::none_of(names, is_compiled)) continue;
    for (const auto& name : names) {
      if (!is_compiled(name)) disk::remove_all(tree->root() + '/' += name);  // A worker was stopped.
    }
    if (Tree* known = find(*wheel)) known->place("", tree->root(), Tree::Sharing::copy);
    m_store.add(*tree, key_of(*wheel));
  }
}

}  // namespace cumatrix::run
