#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "cumatrix/base/disk.hpp"

namespace cumatrix::run {

/// A file that one thread reads while another still downloads it.
class GrowingFile {
public:
  /// A download that starts again does so in another file, which ends this one.
  void grew(const Path& path, std::uint64_t size);
  void end();
  /// Waits for more. Returns 0 once there will be none.
  std::size_t read(char* to, std::size_t most);

private:
  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::optional<disk::File> m_file;
  std::uint64_t m_size = 0;
  std::uint64_t m_position = 0;
  Path m_path;
  bool m_ended = false;
};

struct StreamedMember {
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;

  bool operator==(const StreamedMember&) const = default;
};
/// By the path that each was written to.
using StreamedMembers = std::unordered_map<std::string, StreamedMember>;

/// Unpacks a zip archive from its start, as far as that can be done without its directory, which is at the
/// end and has the last word. `path_for` gives the place of a member, or nothing to stop there.
StreamedMembers unzip_stream(GrowingFile& file,
                             const std::function<std::string(const std::string&)>& path_for);

}  // namespace cumatrix::run
