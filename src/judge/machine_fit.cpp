#include "cumatrix/judge/machine_fit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/target.hpp"

namespace cumatrix::judge {
namespace {

bool has_declared_gpu(const Declared& declared, const Machine& machine) {
  if (declared.sm != 0 && declared.sm != machine.sm) return false;
  // Any other name may be the label of a pool of runners.
  return !declared.gpu_is_model || names_gpu_model(machine.gpu, declared.gpu);
}

/// The driver that the cell wants, if this machine's is not that one.
std::string driver_wanted(const Declared& declared, const Machine& machine) {
  if (declared.has_exact_driver()) {
    // "580" names a branch; and 580.65.6 is 580.65.06.
    auto pieces = split(machine.driver, '.');
    pieces.resize(std::min(pieces.size(), split(declared.driver, '.').size()));
    const std::string found = join(pieces, ".");
    const bool same = dotted_order(found, declared.driver) == 0;
    return same ? "" : "driver " + declared.driver;
  }
  // With no version to verify, what the driver says of itself is enough, also where NVML is absent.
  const auto cuda = CudaVersion::parse(declared.cuda);
  if (declared.driver != "earliest" && cuda && machine.driver_cuda / 1000 >= cuda->major) return {};
  if (dotted_order(machine.driver, declared.minimum_driver) >= 0) return {};
  return fmt::format("driver {} or later", declared.minimum_driver);
}

std::string partition_text(const std::string& partition) {
  if (partition.empty()) return "a whole GPU";
  return partition == "mig" ? "a MIG slice" : "a vGPU";
}

}  // namespace

std::vector<std::string> mismatches(const Declared& declared, const Machine& machine) {
  std::vector<std::string> found;
  const auto differs = [&](const std::string& wanted, const std::string& has) {
    found.push_back(fmt::format("the cell wants {}, and this machine has {}", wanted, has));
  };
  if (declared.os != machine.os || declared.arch != machine.arch) {
    differs(to_string(declared.os) + " on " + to_string(declared.arch),
            to_string(machine.os) + " on " + to_string(machine.arch));
  }
  if (declared.wsl && !machine.wsl) differs("WSL", "none");
  if (!declared.wsl && machine.wsl) differs("native Linux", "WSL");
  if (!has_declared_gpu(declared, machine)) {
    differs("GPU " + declared.gpu,
            fmt::format("{} (compute capability {}.{})", machine.gpu, machine.sm / 10, machine.sm % 10));
  }
  if (machine.gpu_count < declared.gpu_count) {
    differs(count_of(declared.gpu_count, "GPU"), std::to_string(machine.gpu_count));
  }
  if (const auto wanted = driver_wanted(declared, machine); !wanted.empty()) {
    differs(wanted, machine.driver.empty() ? "no NVML to tell its version" : machine.driver);
  }
  if (machine.driver_cuda < declared.code_cuda) {
    const auto series = [](int cuda) { return fmt::format("CUDA {}.{}", cuda / 1000, cuda % 1000 / 10); };
    differs(fmt::format("a driver for {} to load {}", series(declared.code_cuda), declared.code_of),
            "one for " + series(machine.driver_cuda));
  }
  if (!declared.driver_mode.empty() && declared.driver_mode != machine.driver_mode) {
    differs("driver mode " + declared.driver_mode,
            machine.driver_mode.empty() ? "none" : machine.driver_mode);
  }
  // A row that names no partition takes one too, and then owes all that a whole GPU can do.
  if (!declared.partition.empty() && declared.partition != machine.partition) {
    differs(partition_text(declared.partition), partition_text(machine.partition));
  }
  return found;
}

Declared stand_in_for(const Declared& declared, const Machine& machine) {
  Declared stand_in = declared;
  stand_in.gpu = machine.gpu;
  stand_in.gpu_is_model = false;
  stand_in.sm = machine.sm;
  if (declared.sm != 0 && declared.sm != machine.sm) stand_in.code_cuda = 0;
  stand_in.gpu_count = std::min(declared.gpu_count, machine.gpu_count);
  stand_in.driver.clear();
  stand_in.minimum_driver = machine.driver;
  stand_in.driver_mode = machine.driver_mode;
  stand_in.wsl = machine.wsl;
  stand_in.partition = machine.partition;
  stand_in.driver_cuda = machine.driver_cuda;
  // A driver too old for the toolkit's major is no stand-in: keep that much of the demand.
  const auto cuda = CudaVersion::parse(declared.cuda);
  if (cuda && machine.driver_cuda / 1000 < cuda->major) stand_in.minimum_driver = declared.minimum_driver;
  return stand_in;
}

}  // namespace cumatrix::judge
