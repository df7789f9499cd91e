#include "suite/memory/transfer_bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "suite/buffer.hpp"

namespace cumatrix::suite {
namespace {

/// With room for a slightly larger batch.
std::size_t roomy(std::size_t size) {
  return size + size / 4;
}

}  // namespace

TransferBench::TransferBench(Context& context)
    : m_context(context),
      m_resources(context),
      m_gate(context, m_resources),
      m_source(transfer_source(context.random(), k_transfer_source_size)) {}

void TransferBench::run(const Call& call, MemoryKind from, MemoryKind to, const Make& make,
                        const Issue& issue) {
  run_whole(
      call, from, to, make, [&](const TransferBatch& batch, const Region& source, const Region& destination) {
        for (const Transfer& transfer : batch.transfers) {
          try {
            issue(transfer, source.part(transfer.from.offset, transfer.width),
                  destination.part(transfer.slot + transfer.to.offset, transfer.width));
          } catch (const DriverError& error) {
            throw Failure(fmt::format("{}: {}", transfer.describe(), error.what()));
          }
          if (call.stream || !destination.host || transfer.width == 0) continue;
          if (destination.host[transfer.slot + transfer.end() - 1] == k_poison)
            throw Failure(transfer.describe() + ": the last byte was not written when the call returned");
        }
      });
}

void TransferBench::run_whole(const Call& call, MemoryKind from, MemoryKind to, const Make& make,
                              const IssueAll& issue) {
  m_context.for_cases(1, [&](Case& current) {
    const TransferBatch batch = make(current.random);
    current.description = batch.source_size == 0
                              ? fmt::format("{} to {} memory", call.name, name_of(to))
                              : fmt::format("{} from {} to {} memory", call.name, name_of(from), name_of(to));
    const Region input = source(from, batch.source_size);
    const Region output = destination(to, batch.destination_size);
    const CUstream stream = call.stream ? call.stream : CU_STREAM_LEGACY;
    const bool on_device = to != MemoryKind::pageable && !(input.host && output.host);
    if (!on_device) poison(m_context, output);
    m_gate.delay(stream, std::chrono::microseconds(60));
    if (on_device) driver().memset_d8_async(output.address, k_poison, output.size, stream);
    issue(batch, input, output);
    // A call that takes no stream is over when it returns only if it writes to the host.
    if (call.stream || !output.host) m_context.wait(stream);
    compare(batch, read_back(output), current);
    m_context.count(batch.transfers.size() - 1);
  });
}

Region TransferBench::source(MemoryKind kind, std::size_t size) {
  if (size > m_source.size()) throw std::logic_error("a batch of copies outgrew its source");
  Region& region = m_sources[kind];
  if (region.size < size) {
    region = m_resources.allocate(kind, std::min(roomy(size), m_source.size()));
    upload(m_context, region, ByteView(m_source).first(region.size));
  }
  return region;
}

Region TransferBench::destination(MemoryKind kind, std::size_t size) {
  Region& region = m_destinations[kind];
  if (region.size < size) region = m_resources.allocate(kind, roomy(size));
  return region.part(0, size);
}

ByteView TransferBench::read_back(const Region& region) {
  if (region.host) return {region.host, region.size};
  const Region copy = destination(MemoryKind::pinned, region.size);
  driver().memcpy_dtoh_async(copy.host, region.address, region.size, m_context.stream());
  m_context.wait();
  return {copy.host, copy.size};
}

void TransferBench::compare(const TransferBatch& batch, ByteView actual, Case& current) {
  Bytes expected;
  for (const Transfer& transfer : batch.transfers) {
    model_slot(transfer, m_source, expected);
    const ByteView slot = actual.subspan(transfer.slot, transfer.slot_size);
    // The first always goes the slow way, on which --corrupt acts.
    if (transfer.slot != 0 && std::memcmp(expected.data(), slot.data(), slot.size()) == 0) continue;
    current.size = transfer.bytes();
    m_context.expect_bytes(expected, slot, transfer.describe());
  }
}

}  // namespace cumatrix::suite
