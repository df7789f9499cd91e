#include "run/environment/wheels.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "run/cache/unpack_wheel.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

std::vector<std::string> rest_list_of(const Wheel& wheel) {
  auto lines =
      split(wheel.tree ? read_file(wheel.tree->root() + std::string(k_rest_list)).value_or("") : "", '\n');
  lines.resize(std::max<std::size_t>(lines.size(), 2));
  return lines;
}

std::string first_edited(const Store::Edit& edit) {
  const std::string& name = edit.names.front();
  return name.starts_with(k_site) ? name.substr(k_site.size()) : name;
}

}  // namespace

std::vector<std::string> Wheel::files() const {
  if (!tree) return {};
  auto names = rest_list_of(*this);
  names.erase(names.begin(), names.begin() + 2);
  for (const auto& entry : tree->entries()) {
    if (entry.name.starts_with(k_site)) names.push_back(entry.name.substr(k_site.size()));
  }
  return names;
}

std::string Wheel::dist_info() const {
  return rest_list_of(*this)[0];
}

std::string Wheel::version() const {
  return rest_list_of(*this)[1];
}

CoreMetadata Wheel::metadata() const {
  return CoreMetadata::parse(read_from_rest(tree->root(), dist_info() + "/METADATA"));
}

void Wheel::place(const Path& site_packages, Tree* bytecode, Tree::Sharing sharing) const {
  for (Tree* part : {tree, bytecode}) {
    if (part) part->place(k_site, site_packages.generic_string(), sharing);
  }
  append_to_file(site_packages / dist_info() / "RECORD",
                 read_file(tree->root() + std::string(k_site_record)).value_or(""));
}

std::vector<const Wheel*> Wheels::fetch(const std::vector<Package>& packages, const Interpreter& python) {
  if (!m_bytecode) m_bytecode.emplace(m_store, python, m_space);
  std::vector<const Wheel*> all;
  std::vector<Wheel*> lacking;
  for (const auto& package : packages) {
    Wheel& wheel = m_wheels.try_emplace({package.file, package.sha256}, Wheel{package}).first->second;
    all.push_back(&wheel);
    if (wheel.tree && !m_store.may_place(*wheel.tree)) wheel.tree = nullptr;
    if (!wheel.tree && wheel.fault.empty() && std::count(lacking.begin(), lacking.end(), &wheel) == 0)
      lacking.push_back(&wheel);
  }
  if (!lacking.empty()) find_or_unpack(lacking);
  return all;
}

void Wheels::link(const Wheel& wheel, const Interpreter& python) {
  // An environment that is kept would stay tied to the cache, with no one to look for edits.
  const auto sharing = m_options.keep.empty() ? Tree::Sharing::link : Tree::Sharing::copy;
  Tree* bytecode = bytecode_of(wheel);
  wheel.place(python.site_packages, bytecode, sharing);
  m_links[python.site_packages][wheel.package.name] = {wheel.tree, bytecode};
}

Tree* Wheels::bytecode_of(const Wheel& wheel) {
  Tree* tree = m_bytecode ? m_bytecode->find(*wheel.tree) : nullptr;
  return tree && m_store.may_place(*tree) ? tree : nullptr;
}

void Wheels::check_links(const Interpreter& python) {
  std::vector<std::string> doubts;
  for (const auto& edit : m_store.take_edits()) {
    if (!edit.surely_ours)
      doubts.push_back(first_edited(edit) +
                       " was edited in place while another run on this machine shared it");
    for (auto& [key, wheel] : m_wheels) {
      if (wheel.tree == edit.tree) wheel.tree = nullptr;
    }
    for (auto& [site, links] : m_links) {
      for (auto& [name, link] : links) {
        if (link.wheel != edit.tree && link.bytecode != edit.tree) continue;
        link = {.spoilt = site != python.site_packages};
      }
    }
  }
  if (doubts.empty()) return;
  doubts.emplace_back("fix: run the cell again; from now on each environment gets its own copy of that file");
  throw Halt(RunOutcome::unknown, join(doubts, "\n"));
}

bool Wheels::is_spoilt(const std::string& name, const Interpreter& python) const {
  const auto links = m_links.find(python.site_packages);
  return links != m_links.end() && links->second.contains(name) && links->second.at(name).spoilt;
}

void Wheels::close() {
  std::map<const Tree*, std::set<std::string>> missed;
  for (const auto& [site, links] : m_links) {
    for (const auto& [name, link] : links) {
      if (!link.wheel || !m_bytecode || !m_store.lasts()) continue;
      for (auto& source : m_bytecode->missed_in(site, *link.wheel).sources)
        missed[link.wheel].insert(std::move(source));
    }
  }
  std::vector<Bytecode::Job> jobs;
  for (const auto& [wheel, sources] : missed) jobs.push_back({wheel, {sources.begin(), sources.end()}});
  if (!jobs.empty() && m_bytecode) {
    m_bytecode->compile(jobs, m_space.folder() / "never");
    m_store.take_edits();
  }
  m_store.close();
}

}  // namespace cumatrix::run
