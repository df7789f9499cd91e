#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "cumatrix/index/client.hpp"
#include "index/cache.hpp"
#include "index/fetch.hpp"
#include "index/http.hpp"
#include "index/recording.hpp"

namespace cumatrix::index {

/// What a Client's sources share.
struct Services {
  Options options;
  Cache cache;
  Http http;
  std::optional<Recording> replay;
};

/// All that we know of one index, and where each answer comes from: a recording, the cache or the server.
class Source {
public:
  Source(IndexRef index, Services& services) : m_index(std::move(index)), m_services(services) {}

  const IndexRef& index() const { return m_index; }
  const Address& address();

  const Answer<Listing>& listing(std::string_view name);
  const Answer<CoreMetadata>& metadata(const DistributionFile& wheel);
  bool revalidate(std::string_view name);
  /// Asks about a page that the index has answered already.
  void ask_again(std::string_view name);
  void expire();
  void record(Recording::Projects& projects) const;
  /// "could not get WHAT from index NAME: REASON".
  std::string failure(std::string_view what, std::string_view reason) const;

private:
  struct Page {
    Answer<Listing> answer;
    std::shared_ptr<const Listing> held;  ///< The newest that we have seen, which a 304 confirms.
    PageStamp stamp;
    bool requested = false;
    bool unasked = false;  ///< The answer is the cache's alone.
    bool doubted = false;  ///< It was absent, and has been asked for a second time.
  };
  struct Metadata {
    Answer<CoreMetadata> answer;
    const std::string* text = nullptr;
    bool requested = false;
    bool has_hash = false;
  };

  const RecordedProject* recorded(std::string_view name) const;
  const std::string& configured_url();
  /// Where the cache keeps an answer of this index. It holds no credentials, which may change.
  std::string cache_key(std::string_view path);
  void replay_page(const std::string& name, Page& page);
  void load_page(const std::string& name, Page& page);
  void request_page(const std::string& name, Page& page);
  void take_page(const std::string& name, Page& page, FetchedPage fetched);
  void load_metadata(const std::string& key, const DistributionFile& wheel, Metadata& metadata);
  void take_metadata(Metadata& metadata, const std::string& text);

  IndexRef m_index;
  Services& m_services;
  std::string m_url;
  std::optional<Address> m_address;
  std::map<std::string, Page, std::less<>> m_pages;
  std::unordered_map<std::string, Metadata> m_metadata;
  std::unordered_map<std::string, std::shared_ptr<const CoreMetadata>> m_parsed;  ///< By text.
};

}  // namespace cumatrix::index
