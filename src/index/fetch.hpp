#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/packaging/distribution.hpp"
#include "index/cache.hpp"
#include "index/http.hpp"

// The three things that we ask of an index. Each calls exactly one of its callbacks, inside Http::wait().
namespace cumatrix::index {

using OnFailure = std::function<void(const std::string& reason)>;

struct FetchedPage {
  enum class Kind { listed, unchanged, absent };

  Kind kind = Kind::listed;
  PageStamp stamp;
  std::vector<DistributionFile> files;
};

struct PageQuery {
  std::string url;
  std::string project;
  std::vector<int> missing;
  std::string condition;  ///< Of the copy that we hold; may be empty.
  bool is_manifest = false;
};

void fetch_page(Http& http, const Address& index, const PageQuery& query,
                std::function<void(FetchedPage)> on_page, OnFailure on_failure);

/// Gives CoreMetadata::essentials() of the sidecar; else of the wheel, by ranges or whole. `on_text` may
/// refuse it with a ParseError.
void fetch_metadata(Http& http, const Address& index, const DistributionFile& wheel,
                    std::function<void(const std::string&)> on_text, OnFailure on_failure);

/// Streams the file to `path`, where it appears only with the listed hash. Gives its hash, or nothing if it
/// is gone.
void fetch_file(Http& http, const Address& index, const DistributionFile& file, const Path& path,
                OnGrowth on_growth, std::function<void(std::optional<std::string>)> on_file,
                OnFailure on_failure);

}  // namespace cumatrix::index
