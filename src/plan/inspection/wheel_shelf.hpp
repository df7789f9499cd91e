#pragma once

#include <map>
#include <set>

#include "cumatrix/checks/binaries.hpp"
#include "plan/resolution/resolution.hpp"

namespace cumatrix::plan {

/// What has been read of the planned wheels. Each is read once, for all cells.
class WheelShelf {
public:
  explicit WheelShelf(Shared& shared);

  /// Reads a wheel on disk whole. Of any other it only asks for the directory.
  const checks::WheelFacts* add(const Package& package, const Cell& cell, const Resolution& resolution);
  void wait_for_directories();
  /// Each is afterwards among its wheel's binaries, or among what it has `unread`.
  void read(std::vector<checks::Library> libraries);
  /// Whether what it may download has a limit.
  bool is_limited() const { return !m_shared.options.releasing; }
  /// The reason of a failed request that the text quotes; null if there is none.
  const std::string* failure_in(const std::string& text) const;
  void clear();

private:
  struct Shelved : checks::WheelFacts {
    IndexRef index;
    DistributionFile file;
  };

  Shared& m_shared;
  std::map<std::string, Shelved> m_wheels;
  std::vector<std::pair<Shelved*, const Answer<binaries::Directory>*>> m_awaited;
  std::set<std::string> m_failures;
  std::uint64_t m_allowance;
};

}  // namespace cumatrix::plan
