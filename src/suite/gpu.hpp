#pragma once

#include <cuda.h>

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <typeindex>

#include "cumatrix/model/suite_report.hpp"
#include "suite/compiler.hpp"
#include "suite/options.hpp"

namespace cumatrix::suite {

/// This machine, without making a context. Throws BadRunner if it has no usable GPU.
Machine probe_machine();

/// The first GPU and the cell's libraries. It lasts as long as its process, and so does all that it holds.
class Gpu {
public:
  /// Makes the primary context current. Throws BadRunner. In a worker, NVRTC starts on the kernels meanwhile.
  explicit Gpu(const Options& options);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  CUdevice device = 0;
  CUcontext handle = nullptr;
  std::string name;
  int sm = 0;
  int multiprocessors = 0;

  const Machine& machine() const { return m_machine.get(); }
  /// What the cell declared or, with no cell, this machine.
  Declared declared() const;

  /// The cell's "nvrtc", "nvJitLink" or "cudart".
  std::optional<Path> library(std::string_view which) const { return m_options.library(which); }
  /// Throws Skip if the cell has no NVRTC.
  const Compiler& compiler() const;
  /// NVRTC and nvJitLink as the packages that the catalogue knows them by.
  InstalledVersions packages() const;

  bool can_load_embedded() const;
  /// Loaded on first use. `route` is embedded or nvrtc.
  CUmodule module(std::string_view unit, Route route);

  /// The one T of this process, for what is too dear to make for each check.
  template <typename T>
  T& kept() {
    const std::lock_guard lock(m_mutex);
    std::shared_ptr<void>& slot = m_kept[typeid(T)];
    if (!slot) slot = std::make_shared<T>();
    return *static_cast<T*>(slot.get());
  }

private:
  const Options& m_options;
  std::shared_future<std::optional<Compiler>> m_compiler;
  std::shared_future<Machine> m_machine;
  std::map<std::string_view, std::shared_future<std::string>> m_compiled;
  std::mutex m_mutex;
  std::map<std::pair<std::string_view, Route>, CUmodule> m_modules;
  std::map<std::type_index, std::shared_ptr<void>> m_kept;
};

}  // namespace cumatrix::suite
