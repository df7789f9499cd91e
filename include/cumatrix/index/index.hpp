#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/binaries/read.hpp"
#include "cumatrix/index/git.hpp"
#include "cumatrix/packaging/answer.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/index_ref.hpp"
#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::index {

struct Progress {
  std::size_t finished = 0;  ///< Requests that have ended, well or badly.
  std::size_t pending = 0;
  std::uint64_t bytes = 0;
};

struct Download {
  /// `absent`: the index no longer has that file with that hash, so the plan is stale.
  State state = State::waiting;
  Path path;           ///< Under the file's own name, in the cache or in the folder that was asked for.
  std::string sha256;  ///< Of the bytes there.
  std::string reason;  ///< Set unless ready.
};

/// Told where the first `size` bytes of a file are, which nothing has checked yet.
using OnGrowth = std::function<void(const Path& partial, std::uint64_t size)>;

/// A file that a plan names.
struct WantedFile {
  IndexRef index;
  std::string project;
  std::string filename;
  std::string sha256;  ///< Empty when the index gave none.
  Path folder;  ///< If set, the file goes here, where nothing evicts it, and the cache gets a link if it can.
  bool urgent = false;  ///< Files that are not wait for those that are.
  OnGrowth on_growth;
  std::function<void(const Download&)> on_ready;
};

/// A member of a listed wheel, as its directory has it.
struct WantedMember {
  IndexRef index;
  const DistributionFile* wheel = nullptr;
  const binaries::Member* member = nullptr;
};

/// What the package indexes say: all that a plan or a gate may ask of the network. For one thread.
class Index {
public:
  using OnProgress = std::function<void(const Progress&)>;

  virtual ~Index() = default;

  /// These two never block: they queue a request if need be. The reference lives as long as this
  /// object, and what it refers to changes only in wait(), revalidate(), expire() and download().
  /// `name` is normalised.
  virtual const Answer<Listing>& listing(const IndexRef& index, std::string_view name) = 0;
  /// `wheel` is from a listing of `index`. Never `absent`: a listed file that is not served is a failure.
  virtual const Answer<CoreMetadata>& metadata(const IndexRef& index, const DistributionFile& wheel) = 0;
  /// The wheel's files, read by ranges. It never blocks either. `absent`, with a reason, means that there is
  /// no way to look: the index serves no ranges, or the recording is older than this question.
  virtual const Answer<binaries::Directory>& directory(const IndexRef& index,
                                                       const DistributionFile& wheel) = 0;
  /// Blocks while it fetches and reads them. Each that it fetches is taken off `allowance`, in bytes; one
  /// that exceeds what is left is `absent`, as are those that there is no way to look at.
  virtual std::vector<Answer<binaries::Binary>> members(const std::vector<WantedMember>& wanted,
                                                        std::uint64_t& allowance,
                                                        const OnProgress& on_progress) = 0;
  /// All of a wheel on this machine, whose `url` is its path. Throws binaries::Malformed.
  virtual binaries::Contents contents(const DistributionFile& local) = 0;
  /// Drives the transfers until one ends, or for a tenth of a second. False if none was pending.
  virtual bool wait() = 0;
  /// If the page came from the cache with no request, or is absent on the word of one answer, asks the index
  /// about it and returns true;
  /// listing() is then `waiting` again. A page that has not changed keeps its Listing object.
  virtual bool revalidate(const IndexRef& index, std::string_view name) = 0;
  /// Forgets every page's freshness and every failure: each is asked for again when it is next wanted.
  virtual void expire() = 0;
  /// Blocks while it fetches the files into the cache, many at once, and checks their hashes. One that
  /// is already there costs no request; offline and in a replay, the others fail. `on_progress` may be empty.
  virtual std::vector<Download> download(const std::vector<WantedFile>& files,
                                         const OnProgress& on_progress) = 0;
  /// Blocks while it reads these files from another repository. The reference lives until expire().
  virtual const GitSources& git_sources(const std::string& url, const std::string& ref,
                                        const std::vector<std::string>& paths) = 0;
  virtual Progress progress() const = 0;
  /// When the replayed recording was made; nothing if this is no replay.
  virtual std::optional<Date> replay_date() const = 0;
};

}  // namespace cumatrix::index
