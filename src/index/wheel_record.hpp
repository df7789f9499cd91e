#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace cumatrix::index {

/// A wheel's RECORD, which is held against its members one by one. Each function throws BadWheel.
class WheelRecord {
public:
  /// `path` is that of the RECORD itself.
  WheelRecord(std::string path, std::string_view text);

  /// `sha256` is in hex.
  void check(const std::string& member, std::uint64_t size, const std::string& sha256);
  /// After the last member.
  void check_none_is_left() const;

private:
  struct Entry {
    std::string hash;
    std::string size;
  };

  std::string m_path;
  std::map<std::string, Entry> m_entries;
  std::map<std::string, Entry> m_seen;
};

}  // namespace cumatrix::index
