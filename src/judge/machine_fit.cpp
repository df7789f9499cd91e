#include "cumatrix/judge/machine_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/target.hpp"

namespace cumatrix::judge {
namespace {

/// What the cell wants, and what the machine has in its place.
using Difference = std::optional<std::pair<std::string, std::string>>;

std::string series_text(int cuda) {
  return fmt::format("CUDA {}.{}", cuda / 1000, cuda % 1000 / 10);
}

Difference gpu_difference(const Declared& declared, const Machine& machine) {
  const auto has =
      fmt::format("{} (compute capability {}.{})", machine.gpu, machine.sm / 10, machine.sm % 10);
  if ((declared.sm != 0 && declared.sm != machine.sm) || !declared.takes_gpu(machine.gpu))
    return {{"GPU " + declared.gpu, has}};
  // The plan could not hold a GPU that it does not know against the toolkit.
  const auto cuda = CudaVersion::parse(declared.cuda);
  if (declared.sm == 0 && cuda && machine.sm < HardwareFacts::built_in().toolkit_of(*cuda).oldest_sm)
    return {{fmt::format("a GPU that CUDA {} supports", cuda->series()), has}};
  return std::nullopt;
}

Difference count_difference(const Declared& declared, const Machine& machine) {
  const auto wanted = count_of(declared.gpu_count, "GPU");
  if (machine.gpu_count < declared.gpu_count) return {{wanted, std::to_string(machine.gpu_count)}};
  auto others = machine.other_gpus;
  std::erase_if(others, [&](const std::string& name) { return declared.takes_gpu(name); });
  const int alike = machine.gpu_count - static_cast<int>(others.size());
  if (alike >= declared.gpu_count) return std::nullopt;
  return {{fmt::format("{} that are {}", wanted, declared.gpu),
           fmt::format("{}, beside {}", alike, list_in_words(others))}};
}

Difference driver_difference(const Declared& declared, const Machine& machine) {
  const std::string has = machine.driver.empty() ? "no NVML to tell its version" : machine.driver;
  const auto cuda = CudaVersion::parse(declared.cuda);
  int major = cuda ? cuda->major : 0;
  if (declared.has_exact_driver()) {
    if (!is_driver(machine.driver, declared.driver)) return {{"driver " + declared.driver, has}};
    // A waiver may let a row try a toolkit on a driver that is too old for it.
    major = std::min(major, declared.driver_cuda / 1000);
  } else if (dotted_order(machine.driver, declared.minimum_driver) < 0) {
    // With no version to verify, what the library says of itself is enough, also where NVML is absent.
    if (declared.driver == "earliest" || !cuda || machine.driver_cuda / 1000 < major)
      return {{fmt::format("driver {} or later", declared.minimum_driver), has}};
  }
  // The library that loads may be older than the kernel's driver, as one left behind in a container is.
  if (machine.driver_cuda / 1000 >= major) return std::nullopt;
  return {{fmt::format("a driver for CUDA {}", major), "one for " + series_text(machine.driver_cuda)}};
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
  for (const auto compare : {gpu_difference, count_difference, driver_difference}) {
    if (const auto difference = compare(declared, machine)) differs(difference->first, difference->second);
  }
  if (machine.driver_cuda < declared.code_cuda) {
    differs(fmt::format("a driver for {} to load {}", series_text(declared.code_cuda), declared.code_of),
            "one for " + series_text(machine.driver_cuda));
  }
  if (!declared.driver_mode.empty() && declared.driver_mode != machine.driver_mode) {
    differs("driver mode " + declared.driver_mode,
            machine.driver_mode.empty() ? "none" : machine.driver_mode);
  }
  // A row that names no known GPU takes a part of one too.
  if (declared.partition != machine.partition && (declared.sm != 0 || !declared.partition.empty())) {
    differs(
        partition_text(declared.partition),
        partition_text(machine.partition) +
            (declared.partition.empty() ? ", for which a row says GPU_PARTITION: " + machine.partition : ""));
  }
  return found;
}

Declared stand_in_for(const Declared& declared, const Machine& machine) {
  Declared stand_in = declared;
  stand_in.gpu = machine.gpu;
  stand_in.gpu_models.clear();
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
