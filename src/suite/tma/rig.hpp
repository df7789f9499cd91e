#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "suite/buffer.hpp"
#include "suite/context.hpp"
#include "suite/tma/batch.hpp"
#include "suite/tma/copy_cases.hpp"

namespace cumatrix::suite::tma {

constexpr std::string_view k_tensor_unit = "tma_tensor";

/// A batch that is on its way to the GPU. There is a map and a job for each block.
struct Staged {
  const Batch& batch;
  std::span<CUtensorMap> host_maps;
  CUdeviceptr maps = 0;
  CUdeviceptr jobs = 0;
  CUdeviceptr data = 0;
  Shape shape;  ///< A block a job, on the batch's stream.
};

/// How a run differs from the usual one: maps in global memory, tensors in device memory.
struct Method {
  /// Makes the map of a copy whose tensor is at the address.
  std::function<void(CUtensorMap&, const Copy&, CUdeviceptr)> encode;
  /// Enqueues the kernels. It may be called from several threads at once.
  std::function<void(const Staged&)> launch;
  unsigned receivers = 1;
  std::size_t batch_size = 512;

  /// Memory with the first `source_size` bytes of Rig::source(), for loads.
  CUdeviceptr source = 0;
  std::size_t source_size = 0;
  /// Rig::k_scratch_size bytes for maps, jobs, dumps and the tensors of stores. It makes the run serial.
  CUdeviceptr scratch = 0;
};

/// Runs random copies in batches on all the host's cores, and holds each against the model.
class Rig {
public:
  static constexpr std::size_t k_source_size = std::size_t{1} << 20;
  static constexpr std::size_t k_max_jobs = 1024;
  static constexpr std::size_t k_scratch_size =
      Batch::k_capacity + k_max_jobs * (sizeof(CUtensorMap) + sizeof(BlockJob));

  using MakeCopy = std::function<Copy(Random&)>;

  explicit Rig(Context& context);

  ByteView source() const { return m_source; }

  /// Throws CaseFailure with the smallest failing case that it met. `make` may be called from several
  /// threads at once. A load's place in the source is chosen here.
  void run(std::uint64_t count, const MakeCopy& make, Method method = {});

  /// The forms of the tiled copies that have passed.
  std::vector<Form> forms_verified() const;

private:
  Context& m_context;
  Bytes m_source;
  Buffer m_device_source;
  std::vector<bool> m_verified;
};

}  // namespace cumatrix::suite::tma
