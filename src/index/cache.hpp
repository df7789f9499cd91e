#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/packaging/distribution.hpp"

namespace cumatrix::index {

/// How to tell whether a page still holds.
struct PageStamp {
  Timestamp fetched;
  std::chrono::seconds lifetime{};
  std::string condition;  ///< The header for a conditional request; may be empty.

  bool is_fresh() const;
};

struct CachedPage {
  PageStamp stamp;
  std::optional<std::vector<DistributionFile>> files;  ///< Nothing for a project that is absent.
};

/// Parsed pages, metadata and wheels on disk. Entries appear by renaming and carry a checksum, so it
/// needs no lock and no fsync: what is damaged or unreadable is a miss, and what cannot be written is
/// not kept. Keys are hashed, never stored.
class Cache {
public:
  /// An empty `folder` is the user's, which is looked for only once it is needed.
  explicit Cache(Path folder) : m_given(std::move(folder)) {}

  std::optional<CachedPage> page(std::string_view key) const;
  void store_page(std::string_view key, const PageStamp& stamp, const Listing* listing) const;

  /// Only an entry younger than `max_age`, if that is given.
  std::optional<std::string> metadata(std::string_view key,
                                      std::optional<std::chrono::seconds> max_age) const;
  void store_metadata(std::string_view key, std::string_view text) const;

  /// `digest` and `filename` must be safe as parts of a path.
  Path wheel_path(const std::string& digest, const std::string& filename) const;

private:
  const Path& folder() const;

  Path m_given;
  mutable Path m_folder;
};

}  // namespace cumatrix::index
