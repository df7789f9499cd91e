#pragma once

#include <deque>
#include <string>

#include "cumatrix/binaries/read.hpp"

namespace cumatrix::binaries {

/// One walk through a stream, which keeps the parts that will be wanted afterwards. All throw Malformed.
class Pass {
public:
  /// Linkers put the tables near the start, and patchelf moves them to the end.
  static constexpr std::uint64_t k_end_size = 16 << 20;

  explicit Pass(Stream& stream);

  std::uint64_t size() const { return m_size; }
  /// The bytes from `offset` on: at least `count`, unless the stream ends. They last until the next call,
  /// whose offset must not be lower.
  std::string_view ahead(std::uint64_t offset, std::size_t count);
  /// Call these while ahead() has been asked only about offset 0.
  void keep(std::uint64_t offset, std::uint64_t count);
  void keep_both_ends();
  /// Any bytes, for as long as this lives. Ends the walk. What was not kept costs another one.
  std::string_view at(std::uint64_t offset, std::uint64_t count, std::string_view what);
  /// Reads to the end, where a member's CRC is checked.
  void finish();

private:
  struct Kept {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
    std::string bytes;

    void take(std::uint64_t from, std::string_view piece);
  };

  void advance(std::uint64_t keep_from);

  Stream& m_stream;
  std::uint64_t m_size;
  std::string m_window;  ///< The bytes just before m_position.
  std::uint64_t m_position = 0;
  std::deque<Kept> m_kept;
  int m_rereads = 0;
  std::uint64_t m_reread_bytes = 0;
};

}  // namespace cumatrix::binaries
