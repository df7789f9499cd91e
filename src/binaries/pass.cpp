#include "binaries/pass.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binaries/bytes.hpp"

namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_step = 256 << 10;
constexpr int k_most_rereads = 6;
constexpr std::uint64_t k_most_reread_bytes = 128 << 20;
/// Tables lie together, so a second walk takes their surroundings too.
constexpr std::uint64_t k_margin = 2 << 20;

}  // namespace

void Pass::Kept::take(std::uint64_t from, std::string_view piece) {
  const auto next = offset + bytes.size();
  if (bytes.size() == count || next < from || next - from >= piece.size()) return;
  bytes.reserve(count);
  bytes += piece.substr(next - from, count - bytes.size());
}

Pass::Pass(Stream& stream) : m_stream(stream), m_size(stream.size()) {}

void Pass::advance(std::uint64_t keep_from) {
  m_window.erase(0, m_window.size() - (m_position - std::min(keep_from, m_position)));
  // Most members are no binaries, and their first bytes show it.
  const auto held = m_window.size();
  const auto count = std::min<std::uint64_t>(m_position == 0 ? 1024 : k_step, m_size - m_position);
  m_window.resize(held + count);
  m_stream.read(m_window.data() + held, count);
  for (auto& kept : m_kept) kept.take(m_position, std::string_view(m_window).substr(held));
  m_position += count;
}

std::string_view Pass::ahead(std::uint64_t offset, std::size_t count) {
  if (offset >= m_size) return {};
  while (m_position < std::min(offset + count, m_size)) advance(offset);
  return std::string_view(m_window).substr(m_window.size() - (m_position - offset));
}

void Pass::keep(std::uint64_t offset, std::uint64_t count) {
  if (offset >= m_size) return;
  m_kept.push_back({offset, std::min({count, m_size - offset, 2 * k_end_size})});
  m_kept.back().take(0, m_window);
}

void Pass::keep_both_ends() {
  if (m_size <= 2 * k_end_size) return keep(0, m_size);
  keep(0, k_end_size);
  keep(m_size - k_end_size, k_end_size);
}

void Pass::finish() {
  while (m_position < m_size) advance(m_size);
}

std::string_view Pass::at(std::uint64_t offset, std::uint64_t count, std::string_view what) {
  if (offset > m_size || count > m_size - offset)
    throw Malformed(fmt::format("it is cut short: its {} would lie past its end", what));
  if (count == 0) return {};
  finish();
  for (const auto& kept : m_kept) {
    if (offset >= kept.offset && offset + count <= kept.offset + kept.bytes.size())
      return std::string_view(kept.bytes).substr(offset - kept.offset, count);
  }
  m_reread_bytes += count;
  if (++m_rereads > k_most_rereads || m_reread_bytes > k_most_reread_bytes) {
    throw OverLimit(fmt::format("its tables are over the limit of {} MiB in {} places",
                                k_most_reread_bytes >> 20, k_most_rereads));
  }
  const auto first = offset - std::min(offset, k_margin);
  m_kept.push_back({first, std::min(m_size, offset + count + k_margin) - first});
  m_stream.rewind();
  m_window.clear();
  m_position = 0;
  while (m_kept.back().bytes.size() < m_kept.back().count) advance(m_size);
  m_position = m_size;
  return std::string_view(m_kept.back().bytes).substr(offset - first, count);
}

}  // namespace cumatrix::binaries
