#include "checks/binaries/library_pool.hpp"

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::checks {

LibraryPool::LibraryPool(Wheels wheels, Os os) {
  for (const auto* wheel : wheels) {
    if (!wheel->contents.directory) {
      if (!wheel->package.file.ends_with("-any.whl")) m_unlisted = wheel;
      continue;
    }
    for (const auto& member : wheel->contents.directory->members) {
      if (!member.is_library()) continue;
      const auto name = os == Os::windows ? to_lower(member.filename()) : std::string(member.filename());
      if (is_machines(name) || (name.ends_with(".dll") || name.ends_with(".pyd")) != (os == Os::windows))
        continue;
      m_all.push_back({wheel, &member});
      m_by_name[name].push_back(m_all.back());
      if (const auto numbered = NumberedName::parse(name))
        m_by_stem[numbered->stem].emplace_back(numbered->number, m_all.back());
    }
  }
}

std::vector<Library> LibraryPool::named(const std::string& name, const WheelFacts& user) const {
  const auto found = m_by_name.find(name);
  if (found == m_by_name.end()) return {};
  auto own = found->second;
  std::erase_if(own, [&](const Library& library) { return library.wheel != &user; });
  return own.empty() ? found->second : own;
}

std::vector<std::pair<long long, Library>> LibraryPool::numbered(const std::string& stem) const {
  const auto found = m_by_stem.find(stem);
  return found == m_by_stem.end() ? std::vector<std::pair<long long, Library>>() : found->second;
}

}  // namespace cumatrix::checks
