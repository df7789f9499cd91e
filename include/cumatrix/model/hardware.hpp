#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/target.hpp"

namespace cumatrix {

/// What is known of GPUs, toolkits and drivers. The rules file may override or add entries.
struct HardwareFacts {
  struct Toolkit {
    int oldest_sm = 0;
    int newest_sm = 0;         ///< 0 if not known.
    std::string linux_driver;  ///< The driver that the series first shipped with; empty if not known.
    std::string windows_driver;
  };

  std::map<std::string, int> gpus;          ///< "h100" to 90.
  std::map<std::string, Toolkit> toolkits;  ///< By series: "13.0".
  /// The oldest driver that runs any toolkit of a major, by major and OS: ["13"]["linux"].
  std::map<std::string, std::map<std::string, std::string>> minimum_drivers;

  /// 0 if it is not known. A label such as "tesla-v100" has that of the models in it, if they agree.
  int capability_of(const std::string& label) const;
  /// A series that we have not heard of drops at least what an earlier one dropped.
  Toolkit toolkit_of(const CudaVersion& cuda) const;
  /// Empty if it is not known.
  std::string minimum_driver_of(const CudaVersion& cuda, Os os) const;
  /// The newest CUDA that a driver supports, which its branch settles: 12080 is 12.8. At least 12.0.
  int cuda_of_driver(std::string_view driver) const;
  /// The oldest driver branch that can know a GPU of this capability; empty if any will do.
  std::string first_branch_for(int sm) const;

  /// From data/hardware.json.
  static const HardwareFacts& built_in();
};

/// Whole words only: "GeForce RTX 4090" names the "rtx4090", but "L40" no "l4" and "GH200" no "h200".
/// The parts of a model such as "a100-80gb" may stand apart.
bool names_gpu_model(std::string_view label, std::string_view model);

/// The machine that a cell asks for. What must run follows from this, never from probing.
struct Declared {
  Os os = Os::linux;
  Arch arch = Arch::amd64;
  std::string cuda;  ///< CUDA_VER; empty in a gate that names none.
  bool local_toolkit = false;
  std::string gpu;            ///< Empty if the row names none.
  int sm = 0;                 ///< 90 for compute capability 9.0; 0 if the GPU is unnamed or unknown.
  bool gpu_is_model = false;  ///< The facts list it. Any other name may be the label of a pool of runners.
  int gpu_count = 1;
  std::string driver;          ///< DRIVER as written: "latest", "earliest", a version, or empty.
  std::string minimum_driver;  ///< The oldest driver that honours it; empty if not known.
  std::string driver_mode;     ///< "TCC", "WDDM", "MCDM" or empty.
  bool wsl = false;
  std::string partition;  ///< "mig" or "vgpu"; empty for a whole GPU.
  int driver_cuda = 0;    ///< The CUDA version that `minimum_driver` supports: 12080 is 12.8.
  /// From the planner: the CUDA that the driver must know to load the device code in `code_of`, a library
  /// under test; as for PTX with no cubin beside it. 0 if any driver for the row will do.
  int code_cuda = 0;
  std::string code_of;

  static Declared of(const MatrixEntry& entry, const HardwareFacts& facts);
  /// Whether DRIVER names one version.
  bool has_exact_driver() const;
  bool operator==(const Declared&) const = default;
};

}  // namespace cumatrix
