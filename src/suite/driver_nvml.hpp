#pragma once

#include <optional>
#include <string>

namespace cumatrix::suite {

/// What the management library knows and the CUDA driver does not tell.
struct NvmlFacts {
  std::string driver_version;  ///< "580.65.06".
  std::string driver_mode;     ///< "TCC", "WDDM" or "MCDM" on Windows; else, or if unknown, empty.
};

/// For the GPU at `pci_bus_id` (cuDeviceGetPCIBusId), as NVML numbers devices in its own way.
/// Nothing where NVML is absent or does not start, as in a container given the compute libraries alone.
std::optional<NvmlFacts> ask_nvml(const std::string& pci_bus_id);

/// True only if NVML works, and has neither a GPU nor a MIG instance with this UUID, given without its
/// prefix.
bool nvml_denies_uuid(const std::string& uuid);

}  // namespace cumatrix::suite
