#include "suite/driver_nvml.hpp"

#include <array>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/library.hpp"
#include "cumatrix/base/system.hpp"

namespace cumatrix::suite {
namespace {

/// nvml.h is a package of its own, and these few calls take only pointers and integers.
template <typename... Arguments>
int try_nvml(const SharedLibrary& nvml, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(nvml.symbol(name));
  return function ? function(arguments...) : -1;
}

template <typename... Arguments>
bool call_nvml(const SharedLibrary& nvml, const char* name, Arguments... arguments) {
  return try_nvml(nvml, name, arguments...) == 0;
}

/// The caller shuts it down. Attaching to the GPUs takes long, and only questions about one need it.
std::optional<SharedLibrary> start_nvml(bool attach) {
  constexpr unsigned k_no_attach = 2;
  try {
    const SharedLibrary nvml(host().os == Os::windows ? "nvml.dll" : "libnvidia-ml.so.1");
    if (call_nvml(nvml, "nvmlInitWithFlags", attach ? 0U : k_no_attach)) return nvml;
    return std::nullopt;
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

std::string nvml_driver_mode(const SharedLibrary& nvml, const std::string& pci_bus_id) {
  constexpr std::array k_modes{"WDDM", "TCC", "MCDM"};  // In the order of nvmlDriverModel_t.
  void* device = nullptr;
  unsigned current = 0;
  unsigned pending = 0;
  // Only the second version of the call knows MCDM.
  const bool known = call_nvml(nvml, "nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &device) &&
                     (call_nvml(nvml, "nvmlDeviceGetDriverModel_v2", device, &current, &pending) ||
                      call_nvml(nvml, "nvmlDeviceGetDriverModel", device, &current, &pending));
  return known && current < k_modes.size() ? k_modes[current] : "";
}

}  // namespace

std::optional<NvmlFacts> ask_nvml(const std::string& pci_bus_id) {
  const bool windows = host().os == Os::windows;
  const std::optional<SharedLibrary> nvml = start_nvml(windows);
  if (!nvml) return std::nullopt;

  std::optional<NvmlFacts> facts;
  std::array<char, 96> version{};
  if (call_nvml(*nvml, "nvmlSystemGetDriverVersion", version.data(), static_cast<unsigned>(version.size()))) {
    facts = {.driver_version = version.data(),
             .driver_mode = windows ? nvml_driver_mode(*nvml, pci_bus_id) : ""};
  }
  call_nvml(*nvml, "nvmlShutdown");
  return facts;
}

bool nvml_denies_uuid(const std::string& uuid) {
  constexpr int k_not_found = 6;
  const std::optional<SharedLibrary> nvml = start_nvml(true);
  if (!nvml) return false;
  const auto look_up = [&](const std::string& prefix) {
    void* device = nullptr;
    return try_nvml(*nvml, "nvmlDeviceGetHandleByUUID", (prefix + uuid).c_str(), &device);
  };
  const bool denied = look_up("GPU-") == k_not_found && look_up("MIG-") != 0;
  call_nvml(*nvml, "nvmlShutdown");
  return denied;
}

}  // namespace cumatrix::suite
