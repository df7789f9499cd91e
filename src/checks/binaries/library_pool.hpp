#pragma once

#include <map>
#include <unordered_map>

#include "cumatrix/binaries/library_names.hpp"
#include "cumatrix/checks/binaries.hpp"

namespace cumatrix::checks {

using binaries::is_machines, binaries::is_toolkits, binaries::NumberedName;

/// An environment's libraries by file name. Search paths are left aside, since packages load what they need
/// by its full path first, as torch does.
class LibraryPool {
public:
  LibraryPool(Wheels wheels, Os os);

  /// Those of `user`'s own wheel if it has any of that name; none for a library of the machine.
  std::vector<Library> named(const std::string& name, const WheelFacts& user) const;
  /// Those with that stem, each with its number.
  std::vector<std::pair<long long, Library>> numbered(const std::string& stem) const;
  const std::vector<Library>& all() const { return m_all; }
  /// A wheel whose directory is not known, and which may so hold any library; null if there is none.
  const WheelFacts* unlisted() const { return m_unlisted; }

private:
  std::vector<Library> m_all;
  std::unordered_map<std::string, std::vector<Library>> m_by_name;
  std::map<std::string, std::vector<std::pair<long long, Library>>> m_by_stem;
  const WheelFacts* m_unlisted = nullptr;
};

}  // namespace cumatrix::checks
