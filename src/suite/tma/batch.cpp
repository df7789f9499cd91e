#include "suite/tma/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "suite/buffer.hpp"
#include "suite/tma/copy_cases.hpp"
#include "suite/tma/copy_model.hpp"
#include "suite/tma/reduce_model.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::uint32_t k_tensor_guard = 64;

constexpr std::uint32_t on_32_bytes(std::uint32_t offset) {
  return (offset + 31) / 32 * 32;
}

}  // namespace

Mismatch::Mismatch(std::uint64_t index, const Copy& copy, std::string_view what)
    : index(index),
      size(std::uint64_t{job_of(copy, 0).barrier_bytes} * 8 + copy.map.rank),
      message(fmt::format("case {}: {}\n{}", index, describe(copy), what)) {}

Batch::Batch(ByteView source, unsigned receivers)
    : m_source(source), m_receivers(receivers), m_data(k_capacity) {}

bool Batch::has_room() const {
  return m_used + m_receivers * (k_max_window + k_trailer) + k_max_store_reach + 4 * k_tensor_guard <=
         k_capacity;
}

void Batch::add(std::uint64_t index, const Copy& copy, Random& random) {
  Entry& entry = m_entries.emplace_back(Entry{index, copy, job_of(copy, m_used), copy.base_offset});
  const std::uint32_t window = entry.job.window;
  if (copy.loads()) {
    entry.end = on_32_bytes(m_used + m_receivers * (window + k_trailer));
  } else {
    entry.tensor_offset += m_used + window + k_tensor_guard;
    entry.end = on_32_bytes(entry.tensor_offset + copy.reach + k_tensor_guard);
  }
  const std::span<std::uint8_t> part(&m_data[m_used], entry.end - m_used);
  if (copy.reduces()) {
    fill_operands({copy.action, copy.map.type}, random, part);
  } else {
    std::memset(part.data(), k_poison, part.size());
    if (!copy.loads()) random.fill(part.first(window));
  }
  m_used = entry.end;
}

void Batch::clear() {
  m_entries.clear();
  m_used = 0;
}

void Batch::apply_model() {
  for (const Entry& entry : m_entries) {
    std::uint8_t* window = &m_data[entry.job.data_offset];
    if (!entry.copy.loads()) {
      model_store(entry.copy, window, &m_data[entry.tensor_offset]);
      continue;
    }
    for (unsigned block = 0; block < m_receivers; ++block, window += entry.job.window + k_trailer) {
      if (entry.copy.mask >> block & 1) model_load(entry.copy, &m_source[entry.tensor_offset], window);
      std::memset(window + entry.job.window, 0, k_trailer);
    }
  }
}

std::optional<Mismatch> Batch::compare(ByteView actual) const {
  if (std::memcmp(m_data.data(), actual.data(), m_used) == 0) return std::nullopt;
  std::optional<Mismatch> smallest;
  for (const Entry& entry : m_entries) {
    const std::uint32_t start = entry.job.data_offset;
    if (std::memcmp(&m_data[start], &actual[start], entry.end - start) == 0) continue;
    Mismatch mismatch(entry.index, entry.copy, explain(entry, actual));
    if (!smallest || mismatch < *smallest) smallest = std::move(mismatch);
  }
  return smallest;
}

std::string Batch::explain(const Entry& entry, ByteView actual) const {
  const auto difference = [&](std::uint32_t offset, std::uint32_t size) {
    return first_difference(ByteView(m_data).subspan(offset, size), actual.subspan(offset, size));
  };
  const BlockJob& job = entry.job;
  for (unsigned block = 0; block < m_receivers && entry.copy.loads(); ++block) {
    const std::uint32_t start = job.data_offset + block * (job.window + k_trailer);
    const std::string place =
        m_receivers > 1 ? fmt::format("block {}'s shared memory", block) : "shared memory";
    const std::string wrong = difference(start, job.window);
    if (actual[start + job.window] == 0xFF) {
      return fmt::format("the barrier did not count {} bytes; {}: {}", job.barrier_bytes, place,
                         wrong.empty() ? "as expected" : wrong);
    }
    if (!wrong.empty()) return fmt::format("{}: {}", place, wrong);
  }
  const std::string wrong = entry.copy.loads() ? "" : difference(entry.tensor_offset, entry.copy.reach);
  if (!wrong.empty()) return "the tensor: " + wrong;
  return "around the output: " + difference(job.data_offset, entry.end - job.data_offset);
}

}  // namespace cumatrix::suite::tma
