#pragma once

#include <functional>
#include <map>
#include <string>

#include "suite/launch/gate.hpp"
#include "suite/memory/transfer_model.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {

/// Runs batches of copies or fills, at the cost of one wait and one read-back each, and holds every
/// byte of the destination against the model. Its poison comes late on the stream, so it also undoes a
/// call that does not wait its turn.
class TransferBench {
public:
  using Make = std::function<TransferBatch(Random&)>;
  using IssueAll = std::function<void(const TransferBatch&, const Region& from, const Region& to)>;
  /// The regions begin at the transfer's offsets.
  using Issue = std::function<void(const Transfer&, const Region& from, const Region& to)>;

  explicit TransferBench(Context& context);

  struct Call {
    std::string name;
    CUstream stream = nullptr;  ///< Null for a call that takes none.
  };

  /// Each is one case.
  void run(const Call& call, MemoryKind from, MemoryKind to, const Make& make, const Issue& issue);
  void run_whole(const Call& call, MemoryKind from, MemoryKind to, const Make& make, const IssueAll& issue);

private:
  Region source(MemoryKind kind, std::size_t size);
  Region destination(MemoryKind kind, std::size_t size);
  ByteView read_back(const Region& region);
  void compare(const TransferBatch& batch, ByteView actual, Case& current);

  Context& m_context;
  Resources m_resources;
  Gate m_gate;
  Bytes m_source;
  // Pinning memory takes longer than the copies do, so the largest region of each kind is kept.
  std::map<MemoryKind, Region> m_sources;
  std::map<MemoryKind, Region> m_destinations;
};

}  // namespace cumatrix::suite
