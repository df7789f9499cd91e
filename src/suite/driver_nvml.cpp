#include "suite/driver_nvml.hpp"

#include <array>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/library.hpp"
#include "cumatrix/base/system.hpp"

namespace cumatrix::suite {
namespace {

/// nvml.h is a package of its own, and these few calls take only pointers and integers.
template <typename... Arguments>
bool call_nvml(const SharedLibrary& nvml, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(nvml.symbol(name));
  return function && function(arguments...) == 0;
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
  const bool windows = host().os == "windows";
  std::optional<SharedLibrary> nvml;
  try {
    nvml.emplace(windows ? "nvml.dll" : "libnvidia-ml.so.1");
  } catch (const SystemError&) {
    return std::nullopt;
  }
  // Attaching to every GPU takes long, and only the driver mode needs one.
  constexpr unsigned k_no_attach = 2;
  if (!call_nvml(*nvml, "nvmlInitWithFlags", windows ? 0U : k_no_attach)) return std::nullopt;

  std::optional<NvmlFacts> facts;
  std::array<char, 96> version{};
  if (call_nvml(*nvml, "nvmlSystemGetDriverVersion", version.data(), static_cast<unsigned>(version.size()))) {
    facts = {.driver_version = version.data(),
             .driver_mode = windows ? nvml_driver_mode(*nvml, pci_bus_id) : ""};
  }
  call_nvml(*nvml, "nvmlShutdown");
  return facts;
}

}  // namespace cumatrix::suite
