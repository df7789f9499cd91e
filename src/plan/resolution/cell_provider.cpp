#include "plan/resolution/cell_provider.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cumatrix::plan {
namespace {

bool lists_file(const Listing& listing, std::string DistributionFile::* field, const DistributionFile& file) {
  const auto files = listing.files();
  return std::any_of(files.begin(), files.end(),
                     [&](const auto& other) { return other.*field == file.*field; });
}

bool is_wheel_within(const SpecifierSet& versions, const DistributionFile& file) {
  const auto wheel = WheelName::parse(file.filename);
  return wheel && versions.contains(wheel->version);
}

}  // namespace

const config::Pyproject& Shared::pyproject(const std::string& path, const Location& named_at) {
  if (const auto known = pyprojects.find(path); known != pyprojects.end()) return known->second;
  if (!std::filesystem::exists(path)) {
    throw InputError(named_at, fmt::format("there is no file {}", path),
                     "run cumatrix from the repository's root");
  }
  return pyprojects.emplace(path, config::load_pyproject(path)).first->second;
}

CellProvider::CellProvider(Shared& shared, const Cell& cell)
    : m_shared(shared),
      m_row(cell.entry.row),
      m_target(cell.target),
      m_default(shared.options.addresses.apply(cell.default_index, m_row)) {}

void CellProvider::bind(const std::string& name, const IndexRef& index) {
  m_bindings.indexes[name] = m_shared.options.addresses.apply(index, m_row);
}

void CellProvider::bind_artifact(const std::string& name, Built wheels) {
  m_bindings.artifacts.insert_or_assign(name, std::move(wheels));
}

void CellProvider::prefer(const std::vector<IndexRef>& indexes) {
  m_bindings.preferred.clear();
  for (const auto& index : indexes)
    m_bindings.preferred.push_back(m_shared.options.addresses.apply(index, m_row));
}

Answer<Listing> CellProvider::listing(const std::string& name) {
  if (const auto artifact = m_bindings.artifacts.find(name); artifact != m_bindings.artifacts.end()) {
    const auto& wheels = artifact->second.listing;
    return {wheels ? State::ready : State::absent, wheels};
  }
  if (const auto bound = m_bindings.indexes.find(name); bound != m_bindings.indexes.end())
    return with_release(name, ask(bound->second, name));
  for (const auto& index : m_bindings.preferred) {
    if (auto answer = ask(index, name); answer.state != State::absent) return with_release(name, answer);
  }
  return with_release(name, ask(m_default, name));
}

Answer<Listing> CellProvider::ask(const IndexRef& index, const std::string& name) {
  auto answer = m_shared.client.listing(index, name);
  if (answer.state != State::waiting) {
    m_asked.try_emplace({name, index.key()}, index);
    m_pages[name] = {index, answer.value};
  }
  return with_allowed_hashes(name, answer);
}

std::string CellProvider::hash_of(const DistributionFile& file) const {
  const auto locked = m_bindings.locked_wheels.find(file.filename);
  return file.sha256.empty() && locked != m_bindings.locked_wheels.end() ? locked->second : file.sha256;
}

bool CellProvider::rules_out(const Hashes& hashes, const DistributionFile& file) const {
  return is_wheel_within(hashes.versions, file) &&
         std::ranges::find(hashes.allowed, hash_of(file)) == hashes.allowed.end();
}

const Location* CellProvider::refuses_hash(const std::string& name, const DistributionFile& file) const {
  const auto lines = m_bindings.hashes.find(name);
  if (lines == m_bindings.hashes.end() || folder_of(name, file)) return nullptr;
  for (const auto& [line, hashes] : lines->second) {
    if (rules_out(hashes, file)) return &line;
  }
  return nullptr;
}

Answer<Listing> CellProvider::with_allowed_hashes(const std::string& name, Answer<Listing> all) const {
  if (!all.value || !m_bindings.hashes.contains(name)) return all;
  std::vector<DistributionFile> files(all.value->files().begin(), all.value->files().end());
  for (const auto& line : m_bindings.hashes.at(name)) {
    const auto& hashes = line.second;
    std::vector<DistributionFile> named;
    std::ranges::copy_if(files, std::back_inserter(named), [&](const auto& file) {
      return is_wheel_within(hashes.versions, file) && !rules_out(hashes, file);
    });
    if (best_wheel(Listing(name, std::move(named)), m_target))
      std::erase_if(files, [&](const auto& file) { return rules_out(hashes, file); });
  }
  return {State::ready, std::make_shared<const Listing>(name, std::move(files))};
}

Answer<Listing> CellProvider::with_release(const std::string& name, Answer<Listing> published) {
  const auto own = m_shared.release ? m_shared.release->listing(name) : nullptr;
  if (!own || published.state == State::waiting || published.state == State::failed) return published;
  if (!published.value) return {State::ready, own};
  auto& merged = m_shared.merged[{name, published.value}];
  if (!merged) {
    std::vector<DistributionFile> files(own->files().begin(), own->files().end());
    for (const auto& file : published.value->files()) {
      if (!lists_file(*own, &DistributionFile::filename, file)) files.push_back(file);
    }
    merged = std::make_shared<const Listing>(name, std::move(files));
  }
  return {State::ready, merged};
}

const index::WheelFolder* CellProvider::folder_of(const std::string& name,
                                                  const DistributionFile& file) const {
  if (const auto artifact = m_bindings.artifacts.find(name); artifact != m_bindings.artifacts.end()) {
    return artifact->second.folder;
  }
  const auto* release = m_shared.release;
  const auto own = release ? release->listing(name) : nullptr;
  return own && lists_file(*own, &DistributionFile::url, file) ? release : nullptr;
}

Answer<CoreMetadata> CellProvider::metadata(const std::string& name, const DistributionFile& wheel) {
  if (const auto* folder = folder_of(name, wheel)) return {State::ready, folder->metadata(wheel)};
  return m_shared.client.metadata(m_pages.at(name).index, wheel);
}

void CellProvider::expect(const std::string& name, const DistributionFile& wheel) {
  // A warm plan waits for nothing, and so has no use for a guess.
  if (m_shared.options.inspect != Inspect::none && m_shared.client.progress().pending > 0 &&
      !folder_of(name, wheel))
    m_shared.client.directory(m_pages.at(name).index, wheel);
}

std::string CellProvider::source_of(const std::string& name) const {
  if (const auto artifact = m_bindings.artifacts.find(name); artifact != m_bindings.artifacts.end()) {
    return "the wheel folder of " + artifact->second.source;
  }
  const auto page = m_pages.find(name);
  const auto& index = page == m_pages.end() ? m_default : page->second.index;
  return index.name == IndexRef::k_default ? "the default index" : "index " + index.key();
}

bool CellProvider::suspects_address() const {
  bool asked = false;
  for (const auto& [name, page] : m_pages) {
    if (page.index.name != IndexRef::k_default) continue;
    if (page.listing || page.index.url.empty() || page.index.url.find("simple") != std::string::npos)
      return false;
    asked = true;
  }
  return asked;
}

Package CellProvider::adopt(const std::string& name, const Version& version, const DistributionFile& file) {
  Package package{.name = name,
                  .version = version.to_string(),
                  .file = file.filename,
                  .sha256 = hash_of(file),
                  .url = file.url};
  if (folder_of(name, file)) {
    const auto built = m_bindings.artifacts.find(name);
    const bool is_bound = built != m_bindings.artifacts.end();
    if (is_bound) package.built_from = built->second.built_from;
    if (package.built_from.empty()) package.source = is_bound ? built->second.source : WheelSources::k_main;
    package.url = std::filesystem::absolute(file.url).generic_string();
  } else {
    m_bindings.indexes[name] = m_pages.at(name).index;
    package.index = m_bindings.indexes[name].key();
  }
  return package;
}

bool CellProvider::revalidate() {
  bool any = false;
  for (const auto& [key, index] : m_asked) any |= m_shared.client.revalidate(index, key.first);
  return any;
}

bool CellProvider::revalidate_absent() {
  bool any = false;
  for (const auto& [name, page] : m_pages)
    any |= !page.listing && m_shared.client.revalidate(page.index, name);
  return any;
}

std::shared_ptr<const Listing> CellProvider::seen(const std::string& name) const {
  if (const auto artifact = m_bindings.artifacts.find(name); artifact != m_bindings.artifacts.end()) {
    return artifact->second.listing;
  }
  const auto page = m_pages.find(name);
  return page == m_pages.end() ? nullptr : page->second.listing;
}

}  // namespace cumatrix::plan
