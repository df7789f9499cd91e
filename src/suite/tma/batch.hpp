#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "suite/random.hpp"
#include "suite/tma/copy.hpp"

namespace cumatrix::suite::tma {

/// A case that went wrong.
struct Mismatch {
  std::uint64_t index = 0;
  std::uint64_t size = 0;
  std::string message;

  Mismatch(std::uint64_t index, const Copy& copy, std::string_view what);
  bool operator<(const Mismatch& other) const {
    return size != other.size ? size < other.size : index < other.index;
  }
};

/// Copies that one launch runs, and one block of memory with all that they write. That block is first what
/// the GPU starts from and then, after apply_model(), what it must end with. Touches no GPU.
class Batch {
public:
  static constexpr std::size_t k_capacity = std::size_t{1} << 20;

  struct Entry {
    std::uint64_t index = 0;
    Copy copy;
    BlockJob job;
    std::uint32_t tensor_offset = 0;  ///< In the source for a load, and in the block for a store.
    std::uint32_t end = 0;            ///< Of its part of the block, which starts at job.data_offset.
  };

  /// Loads read `source`. Each of `receivers` blocks dumps a window of its own.
  explicit Batch(ByteView source, unsigned receivers = 1);

  /// Whether the largest copy would still fit.
  bool has_room() const;
  /// `random` gives a store's data.
  void add(std::uint64_t index, const Copy& copy, Random& random);
  void clear();

  const std::vector<Entry>& entries() const { return m_entries; }
  std::span<std::uint8_t> data() { return {m_data.data(), m_used}; }

  void apply_model();
  /// The smallest case whose part of `actual` is not as in data().
  std::optional<Mismatch> compare(ByteView actual) const;

private:
  std::string explain(const Entry& entry, ByteView actual) const;

  ByteView m_source;
  unsigned m_receivers;
  std::vector<Entry> m_entries;
  Bytes m_data;
  std::uint32_t m_used = 0;
};

}  // namespace cumatrix::suite::tma
