#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/packaging/answer.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/index_ref.hpp"
#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::index {

using cumatrix::State;

struct Options {
  Path cache_folder;     ///< Empty for the user's.
  bool refresh = false;  ///< Ask the index about every page, however fresh the cache's copy.
  bool offline = false;  ///< Answer from the cache alone, however old it is.
  Path record;           ///< Where save_recording() writes; empty for nowhere.
  Path replay;           ///< Answer from this recording alone.
  /// How long a failing index is tried. Pauses and time-outs are fractions of it.
  std::chrono::milliseconds retry_budget = std::chrono::seconds(24);
};

struct Progress {
  std::size_t finished = 0;  ///< Requests that have ended, well or badly.
  std::size_t pending = 0;
  std::uint64_t bytes = 0;
};

/// A file that a plan names.
struct WantedFile {
  IndexRef index;
  std::string project;
  std::string filename;
  std::string sha256;  ///< Empty when the index gave none.
};

struct Download {
  /// `absent`: the index no longer has that file with that hash, so the plan is stale.
  State state = State::waiting;
  Path path;           ///< In the cache, under the file's own name.
  std::string sha256;  ///< Of the bytes there.
  std::string reason;  ///< Set unless ready.
};

/// What the indexes say, each thing fetched and parsed once. For one thread.
///
/// An IndexRef with an empty `url` stands for default_index_url(). An address that is not a valid
/// http or https URL is an InputError, once it is needed.
class Client {
public:
  /// Touches no network. Throws InputError for a bad recording.
  explicit Client(const Options& options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// These two never block: they queue a request if need be. The reference lives as long as the
  /// client, and what it refers to changes only in wait(), revalidate(), expire() and download().
  /// `name` is normalised.
  const Answer<Listing>& listing(const IndexRef& index, std::string_view name);
  /// `wheel` is from a listing of `index`. Never `absent`: a listed file that is not served is a failure.
  const Answer<CoreMetadata>& metadata(const IndexRef& index, const DistributionFile& wheel);

  /// Drives the transfers until one ends, or for a tenth of a second. False if none was pending.
  bool wait();

  /// If the page came from the cache with no request, asks the index about it and returns true;
  /// listing() is then `waiting` again. A page that has not changed keeps its Listing object.
  bool revalidate(const IndexRef& index, std::string_view name);
  /// The same for every page so far; true if there was any.
  bool revalidate();
  /// Forgets every page's freshness and every failure: each is asked for again, conditionally, when
  /// it is next wanted.
  void expire();

  /// Blocks while it fetches the files into the cache, all at once, and checks their hashes. One that
  /// is already there costs no request; offline and in a replay, the others fail.
  std::vector<Download> download(const std::vector<WantedFile>& files,
                                 const std::function<void(const Progress&)>& on_progress = {});

  Progress progress() const;
  /// When the replayed recording was made; nothing if this is no replay.
  std::optional<Date> replay_date() const;
  /// Writes the answers so far to Options::record, if that is set.
  void save_recording() const;

private:
  class Impl;
  std::unique_ptr<Impl> m_impl;
};

}  // namespace cumatrix::index
