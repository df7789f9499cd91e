#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cumatrix::resolve {

/// A set of one package's states: its releases by index, oldest first, and "left out".
///
/// A listing is finite, so a specifier becomes the releases that it contains. PEP 440's edges (local
/// labels, post-releases, `<2` against 2.0.dev1) then need no synthetic bounds, and PubGrub's negative
/// terms are plain complements.
class VersionSet {
public:
  VersionSet() = default;
  static VersionSet none(std::size_t releases) { return VersionSet(releases); }
  static VersionSet only(std::size_t releases, std::size_t release) {
    VersionSet set(releases);
    set.insert(release);
    return set;
  }
  /// Every release, but not "left out".
  static VersionSet any_release(std::size_t releases) { return ~only(releases, releases); }

  std::size_t releases() const { return m_releases; }
  bool contains(std::size_t release) const { return ((m_words[release / 64] >> (release % 64)) & 1U) != 0; }
  bool may_be_left_out() const { return contains(m_releases); }
  void insert(std::size_t release) { m_words[release / 64] |= std::uint64_t{1} << (release % 64); }
  void erase(std::size_t release) { m_words[release / 64] &= ~(std::uint64_t{1} << (release % 64)); }

  bool empty() const {
    return std::all_of(m_words.begin(), m_words.end(), [](std::uint64_t word) { return word == 0; });
  }
  bool subset_of(const VersionSet& other) const {
    return std::equal(m_words.begin(), m_words.end(), other.m_words.begin(),
                      [](std::uint64_t mine, std::uint64_t theirs) { return (mine & ~theirs) == 0; });
  }
  bool disjoint_from(const VersionSet& other) const {
    return std::equal(m_words.begin(), m_words.end(), other.m_words.begin(),
                      [](std::uint64_t mine, std::uint64_t theirs) { return (mine & theirs) == 0; });
  }
  /// Its releases, oldest first.
  std::vector<std::size_t> members() const {
    std::vector<std::size_t> result;
    for (std::size_t release = 0; release < m_releases; ++release) {
      if (contains(release)) result.push_back(release);
    }
    return result;
  }

  VersionSet& operator&=(const VersionSet& other) {
    for (std::size_t i = 0; i < m_words.size(); ++i) m_words[i] &= other.m_words[i];
    return *this;
  }
  VersionSet& operator|=(const VersionSet& other) {
    for (std::size_t i = 0; i < m_words.size(); ++i) m_words[i] |= other.m_words[i];
    return *this;
  }
  friend VersionSet operator&(VersionSet left, const VersionSet& right) {
    left &= right;
    return left;
  }
  VersionSet operator~() const {
    VersionSet result = *this;
    for (std::uint64_t& word : result.m_words) word = ~word;
    result.m_words.back() &= ~std::uint64_t{0} >> (63 - m_releases % 64);
    return result;
  }

private:
  explicit VersionSet(std::size_t releases) : m_releases(releases), m_words(releases / 64 + 1) {}

  std::size_t m_releases = 0;
  std::vector<std::uint64_t> m_words;
};

}  // namespace cumatrix::resolve
