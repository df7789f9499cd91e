#pragma once

#include <functional>
#include <map>
#include <string>

#include "suite/memory/transfer_model.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {

/// Runs batches of copies or fills, at the cost of one wait and one read-back each, and holds every
/// byte of the destination against the model.
class TransferBench {
public:
  using Make = std::function<TransferBatch(Random&)>;
  /// May use the context's stream or the legacy one.
  using IssueAll = std::function<void(const TransferBatch&, const Region& from, const Region& to)>;
  /// The regions begin at the transfer's offsets.
  using Issue = std::function<void(const Transfer&, const Region& from, const Region& to)>;

  explicit TransferBench(Context& context);

  /// Each is one case. `call` names the driver's function.
  void run(const std::string& call, MemoryKind from, MemoryKind to, const Make& make, const Issue& issue);
  void run_whole(const std::string& call, MemoryKind from, MemoryKind to, const Make& make,
                 const IssueAll& issue);

private:
  Region source(MemoryKind kind, std::size_t size);
  Region destination(MemoryKind kind, std::size_t size);
  ByteView read_back(const Region& region);
  void compare(const TransferBatch& batch, ByteView actual, Case& current);

  Context& m_context;
  Resources m_resources;
  Bytes m_source;
  // Pinning memory takes longer than the copies do, so the largest region of each kind is kept.
  std::map<MemoryKind, Region> m_sources;
  std::map<MemoryKind, Region> m_destinations;
};

}  // namespace cumatrix::suite
