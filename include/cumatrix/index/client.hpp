#pragma once

#include <chrono>
#include <memory>

#include "cumatrix/index/index.hpp"

namespace cumatrix::index {

struct Options {
  Path cache_folder;     ///< Empty for the user's.
  bool refresh = false;  ///< Ask the index about every page, however fresh the cache's copy.
  bool offline = false;  ///< Answer from the cache alone, however old it is.
  Path record;           ///< Where save_recording() writes; empty for nowhere.
  Path replay;           ///< Answer from this recording alone.
  /// How long a failing index is tried. Pauses and time-outs are fractions of it.
  std::chrono::milliseconds retry_budget = std::chrono::seconds(24);
  /// A request that is still open then fails, however steadily its answer drips.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

/// The folder of the cache's entries under Options::cache_folder, made if need be, and closed to other users.
Path open_cache(const Path& cache_folder);

/// The real indexes, a cache of them or a recording; each thing is fetched and parsed once.
///
/// An IndexRef with an empty `url` stands for default_index_url(). An address that is not a valid
/// http or https URL is an InputError, once it is needed.
class Client final : public Index {
public:
  /// Touches no network. Throws InputError for a bad recording.
  explicit Client(const Options& options = {});
  ~Client() override;

  const Answer<Listing>& listing(const IndexRef& index, std::string_view name) override;
  const Answer<CoreMetadata>& metadata(const IndexRef& index, const DistributionFile& wheel) override;
  const Answer<binaries::Directory>& directory(const IndexRef& index, const DistributionFile& wheel) override;
  std::vector<Answer<binaries::Binary>> members(const std::vector<WantedMember>& wanted,
                                                std::uint64_t& allowance,
                                                const OnProgress& on_progress) override;
  binaries::Contents contents(const DistributionFile& local) override;
  bool wait() override;
  bool revalidate(const IndexRef& index, std::string_view name) override;
  void expire() override;
  std::vector<Download> download(const std::vector<WantedFile>& files,
                                 const OnProgress& on_progress = {}) override;
  const GitSources& git_sources(const std::string& url, const std::string& ref,
                                const std::vector<std::string>& paths) override;
  Progress progress() const override;
  std::optional<Date> replay_date() const override;
  /// Writes the answers so far to Options::record, if that is set.
  void save_recording() const;
  const Options& options() const;

private:
  class Impl;
  std::unique_ptr<Impl> m_impl;
};

}  // namespace cumatrix::index
