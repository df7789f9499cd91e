#include "suite/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "suite/check.hpp"
#include "suite/driver.hpp"
#include "suite/driver_nvml.hpp"

namespace cumatrix::suite {
namespace {

/// Runs `step`; whatever goes wrong in it is the machine's fault.
template <typename Step>
auto blaming_the_runner(const Step& step) {
  try {
    return step();
  } catch (const std::runtime_error& error) {
    throw BadRunner(fmt::format("no usable GPU: {}", error.what()));
  }
}

/// A further GPU that does not answer is no reason to refuse the first.
std::string name_of_further_gpu(int ordinal) {
  CUdevice device = 0;
  std::array<char, 256> name{};
  const bool answers = driver().device_get.attempt(&device, ordinal) == CUDA_SUCCESS &&
                       driver().device_get_name.attempt(name.data(), static_cast<int>(name.size()) - 1,
                                                        device) == CUDA_SUCCESS;
  return answers ? name.data() : "one that does not answer";
}

/// All that the CUDA driver tells.
Machine ask_driver() {
  const Driver& cuda = driver();
  cuda.init(0);
  Machine machine{.os = host().os,
                  .arch = host().arch,
                  .wsl = host().wsl,
                  .driver_cuda = cuda.cuda_version(),
                  .driver_path = cuda.path().string()};
  cuda.device_get_count(&machine.gpu_count);
  CUdevice device = 0;
  cuda.device_get(&device, 0);
  std::array<char, 256> name{};
  cuda.device_get_name(name.data(), static_cast<int>(name.size()) - 1, device);
  machine.gpu = name.data();
  for (int ordinal = 1; ordinal < machine.gpu_count; ++ordinal) {
    if (const auto other = name_of_further_gpu(ordinal); other != machine.gpu)
      machine.other_gpus.push_back(other);
  }
  machine.sm = cuda.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) * 10 +
               cuda.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  std::size_t memory = 0;
  cuda.device_total_mem(&memory, device);
  machine.memory = memory;
  machine.partition = partition_in_name(machine.gpu);
  const int mode = cuda.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device);
  if (mode == CU_COMPUTEMODE_PROHIBITED)
    throw std::runtime_error(fmt::format("the compute mode of {} prohibits all use", machine.gpu));
  machine.exclusive = mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
  return machine;
}

Machine with_nvml_facts(Machine machine) {
  std::array<char, 32> bus{};
  driver().device_get_pci_bus_id.attempt(bus.data(), static_cast<int>(bus.size()) - 1, 0);
  if (const auto facts = ask_nvml(bus.data())) {
    machine.driver = facts->driver_version;
    machine.driver_mode = facts->driver_mode;
  }
  return machine;
}

}  // namespace

Machine probe_machine() {
  return with_nvml_facts(blaming_the_runner(ask_driver));
}

Gpu::Gpu(const Options& options) : m_options(options) {
  const bool worker = options.mode == Options::Mode::worker;
  const auto early = [](bool now) { return now ? std::launch::async : std::launch::deferred; };
  m_compiler = std::async(early(worker), [this] {
    const auto path = library("nvrtc");
    return path ? std::optional<Compiler>(*path) : std::nullopt;
  });
  const Machine found = blaming_the_runner(ask_driver);
  name = found.gpu;
  sm = found.sm;
  m_machine = std::async(early(worker), with_nvml_facts, found);

  const std::vector<Task> tasks = options.tasks();
  for (const KernelUnit& unit : kernel_units()) {
    // A unit's name starts with its family's.
    const bool wanted = std::any_of(tasks.begin(), tasks.end(), [&](const Task& task) {
      return task.route == Route::nvrtc && unit.name.starts_with(task.id.substr(0, task.id.find('.')));
    });
    m_compiled[unit.name] = std::async(
        early(worker && wanted), [this, &unit] { return compiler().image(unit, sm, m_options.kernels); });
  }

  blaming_the_runner([this] {
    driver().device_get(&device, 0);
    multiprocessors = driver().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    driver().device_primary_ctx_retain(&handle, device);
    driver().ctx_set_current(handle);
  });
}

Declared Gpu::declared() const {
  return m_options.declared ? *m_options.declared : Stack::found(machine(), {}).declared;
}

const Compiler& Gpu::compiler() const {
  const std::optional<Compiler>& compiler = m_compiler.get();
  if (!compiler) throw Skip("found no NVRTC where --libraries points");
  return *compiler;
}

InstalledVersions Gpu::packages() const {
  std::string version;
  try {
    version = cuda_version_text(compiler().version());
  } catch (const std::runtime_error&) {
    // An NVRTC that is there but does not load must fail its checks, not excuse them.
    version = "unknown";
  }
  InstalledVersions found;
  if (library("nvrtc")) found.emplace(k_nvrtc_package, version);
  if (library("nvJitLink")) found.emplace(k_nvjitlink_package, version);
  return found;
}

bool Gpu::can_load_embedded() const {
  return image_cuda_version() > 0 && driver().cuda_version() / 1000 >= image_cuda_version() / 1000 &&
         sm >= 75;
}

CUmodule Gpu::module(std::string_view unit_name, Route route) {
  const KernelUnit& unit = kernel_unit(unit_name);
  if (route == Route::embedded && unit.image.empty()) throw Skip("this suite was built without nvcc");
  const void* image = route == Route::embedded ? unit.image.data() : m_compiled.at(unit.name).get().data();
  const std::lock_guard lock(m_mutex);
  CUmodule& module = m_modules[{unit.name, route}];
  if (!module) driver().module_load_data(&module, image);
  return module;
}

}  // namespace cumatrix::suite
