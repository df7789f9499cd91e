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
  /// The oldest capability that a driver branch and all later ones know: ["590"] is 75.
  std::map<std::string, int> drivers_oldest_sm;

  /// The known models in a label: "v100" in "tesla-v100". With none, it may be that of a pool of runners.
  std::vector<std::string> models_in(const std::string& label) const;
  /// 0 if it is not known. A label has that of the models in it, if they agree, or spells it out: "sm_120".
  int capability_of(const std::string& label) const;
  /// A series that we have not heard of drops at least what an earlier one dropped.
  Toolkit toolkit_of(const CudaVersion& cuda) const;
  /// Empty if it is not known.
  std::string minimum_driver_of(const CudaVersion& cuda, Os os) const;
  /// The newest CUDA that a driver supports, which its branch settles: 12080 is 12.8. At least 12.0.
  int cuda_of_driver(std::string_view driver) const;
  /// The oldest driver branch that can know a GPU of this capability; empty if any will do.
  std::string first_branch_for(int sm) const;
  /// The first driver branch that no longer knows such a GPU; empty if there is none.
  std::string branch_that_dropped(int sm) const;

  /// From data/hardware.json.
  static const HardwareFacts& built_in();
};

/// Whole words only: "GeForce RTX 4090" names the "rtx4090", but "L40" no "l4" and "GH200" no "h200".
/// The parts of a model such as "a100-80gb" may stand apart.
bool names_gpu_model(std::string_view label, std::string_view model);

/// "mig", "vgpu" or empty, by the name that the driver gives a GPU.
std::string partition_in_name(std::string_view name);

/// Whether `driver` is the version `wanted`, or one under it. Branches go in fives, and Windows numbers the
/// releases of one upwards: 581.15 is of 580.
bool is_driver(std::string_view driver, std::string_view wanted);

/// The machine that a cell asks for. What must run follows from this; probing settles only what it leaves
/// open.
struct Declared {
  Os os = Os::linux;
  Arch arch = Arch::amd64;
  std::string cuda;  ///< CUDA_VER; empty in a gate that names none.
  bool local_toolkit = false;
  std::string gpu;  ///< Empty if the row names none.
  int sm = 0;       ///< 90 for compute capability 9.0; 0 if the GPU is unnamed or unknown.
  std::vector<std::string> gpu_models;  ///< Those in `gpu`, of which the machine must have one.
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
  /// Whether a GPU of this name is of one of `gpu_models`, and in no other form than `gpu` says: an
  /// "A100-SXM4-40GB" is no "a100-80gb".
  bool takes_gpu(std::string_view name) const;
  bool operator==(const Declared&) const = default;
};

}  // namespace cumatrix
