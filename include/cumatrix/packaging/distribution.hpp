#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/time.hpp"
#include "cumatrix/packaging/specifier.hpp"
#include "cumatrix/packaging/version.hpp"
#include "cumatrix/packaging/wheel_name.hpp"

namespace cumatrix {

/// One file of an index page or a wheel folder.
struct DistributionFile {
  std::string filename;
  std::string url;     ///< Where its source finds it again: an address, or a path in a wheel folder.
  std::string sha256;  ///< Lower-case hex; empty when the index gives none.
  std::optional<std::uint64_t> size;
  std::string requires_python;  ///< As the page has it.
  bool yanked = false;
  std::string yanked_reason;
  bool has_sidecar = false;  ///< The index offers its METADATA as a file of its own (PEP 658).
  std::string sidecar_sha256;
  std::optional<Timestamp> upload_time;

  bool operator==(const DistributionFile&) const = default;
};

/// A project's files by version. Immutable, so that one `shared_ptr<const Listing>` serves every
/// cell; all the pointers that it hands out live as long as it does.
class Listing {
public:
  struct Wheel {
    const DistributionFile* file = nullptr;
    const WheelTags* tags = nullptr;
    const SpecifierSet* requires_python = nullptr;  ///< Null when absent or invalid.
    std::string_view build;                         ///< Empty, or what BuildTag::parse takes.
  };
  struct Release {
    Version version;
    std::vector<Wheel> wheels;  ///< In the order given.
    std::vector<const DistributionFile*> sdists;
  };

  /// Files of other projects, of other kinds (.egg, .exe) or with invalid names are in no release.
  Listing(std::string_view name, std::vector<DistributionFile> files);
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  /// Normalised.
  const std::string& name() const { return m_name; }
  /// Oldest first.
  const std::vector<Release>& releases() const { return m_releases; }
  /// Null when there is no such release.
  const Release* find(const Version& version) const;
  /// All that it was given, in that order.
  std::span<const DistributionFile> files() const { return m_files; }

private:
  std::string m_name;
  std::vector<DistributionFile> m_files;
  std::deque<WheelTags> m_tags;
  std::deque<SpecifierSet> m_requires_python;
  std::vector<Release> m_releases;
};

}  // namespace cumatrix
