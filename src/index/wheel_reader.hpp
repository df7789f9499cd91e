#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "index/source.hpp"

namespace cumatrix::index {

/// What lies inside wheels, from a recording, the cache, or the wheels themselves. Index has the contracts.
class WheelReader {
public:
  using SourceOf = std::function<Source&(const IndexRef&)>;

  WheelReader(Services& services, SourceOf source_of)
      : m_services(services), m_source_of(std::move(source_of)) {}

  const Answer<binaries::Directory>& directory(const IndexRef& index, const DistributionFile& wheel);
  std::vector<Answer<binaries::Binary>> members(const std::vector<WantedMember>& wanted,
                                                std::uint64_t& allowance,
                                                const Index::OnProgress& on_progress);
  binaries::Contents contents(const DistributionFile& local);
  void expire();
  void record(Recording& recording) const;

private:
  template <class Value>
  struct Entry {
    Answer<Value> answer;
    std::string name;  ///< In a recording.
    bool has_hash = false;
  };

  /// True if no request is needed, or none may be made.
  template <class Value>
  bool recall(Entry<Value>& entry, const std::string& key);
  std::string cache_key(const IndexRef& index, const DistributionFile& wheel);
  void fetch(const std::vector<std::pair<const WantedMember*, std::string>>& batch,
             const Index::OnProgress& on_progress);

  Services& m_services;
  SourceOf m_source_of;
  /// By their keys in the cache.
  std::unordered_map<std::string, Entry<binaries::Directory>> m_directories;
  std::unordered_map<std::string, Entry<binaries::Binary>> m_members;
  std::map<std::string, binaries::Contents> m_local;  ///< By path.
};

}  // namespace cumatrix::index
