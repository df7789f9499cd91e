#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/model/hardware.hpp"

// What cumatrix-suite and the Python route write.
namespace cumatrix {

/// How a check reaches the GPU.
enum class Route {
  driver,    ///< Driver calls are its subject, so it runs once.
  embedded,  ///< Kernels built with the suite.
  nvrtc,     ///< The same kernels, compiled by the cell's NVRTC.
  python,    ///< Through the cell's Python packages.
};
std::string_view to_string(Route route);
std::optional<Route> parse_route(std::string_view text);

/// A machine as it was found. The GPU is its first.
struct Machine {
  Os os = Os::linux;
  Arch arch = Arch::amd64;
  bool wsl = false;
  std::string gpu;  ///< "NVIDIA H100 80GB HBM3".
  int sm = 0;
  int gpu_count = 0;
  std::vector<std::string> other_gpus;  ///< Of those GPUs, each that has another name than the first.
  std::uint64_t memory = 0;             ///< The GPU's, in bytes.
  std::string driver;                   ///< "580.65.06"; empty without NVML.
  int driver_cuda = 0;                  ///< The newest CUDA that the driver supports: 13000 is 13.0.
  std::string driver_mode;              ///< "TCC", "WDDM", "MCDM" or empty.
  std::string driver_path;
  std::string partition;   ///< "mig" or "vgpu"; empty for a whole GPU.
  bool exclusive = false;  ///< Its compute mode lets one process at a time have a context.

  bool operator==(const Machine&) const = default;
};

/// A measurement, never a verdict.
struct Figure {
  std::string name;
  double value = 0;
  std::string unit;

  bool operator==(const Figure&) const = default;
};

enum class CheckOutcome {
  passed,
  failed,
  skipped,         ///< It had to run and did not, which fails the cell.
  not_applicable,  ///< What the cell declares explains why it did not run.
};
/// "passed", "failed", "skipped" or "not-applicable".
std::string_view to_string(CheckOutcome outcome);

struct CheckResult {
  std::string id;
  Route route = Route::driver;
  CheckOutcome outcome = CheckOutcome::passed;
  std::string reason;  ///< Why it did not pass; may have several lines.
  std::string replay;  ///< A command that repeats a failure.
  std::uint64_t cases = 0;
  double seconds = 0;
  std::vector<Figure> figures;
  std::map<std::string, std::string> notes;

  std::string name() const { return id + " (" + std::string(to_string(route)) + ")"; }
  bool is_bad() const { return outcome == CheckOutcome::failed || outcome == CheckOutcome::skipped; }
  bool operator==(const CheckResult&) const = default;
};

struct SuiteReport {
  std::uint64_t seed = 0;
  std::optional<Machine> machine;                ///< Absent if there is no usable GPU.
  std::string bad_runner;                        ///< Why this machine can give no verdict; else empty.
  std::map<std::string, std::string> libraries;  ///< "nvrtc" to its real path.
  std::vector<CheckResult> checks;
  double seconds = 0;

  /// A bad runner gives `unknown` whatever its checks did: they say nothing of the cell.
  ExitCode exit_code() const;
  bool operator==(const SuiteReport&) const = default;
};

// Each gives one line. The parsers throw InputError, naming `source`.
std::string to_json(const SuiteReport& report);
std::string to_json(const Machine& machine);
std::string to_json(const Declared& declared);
SuiteReport parse_suite_report(std::string_view text, const std::string& source);
Machine parse_machine(std::string_view text, const std::string& source);
Declared parse_declared(std::string_view text, const std::string& source);

}  // namespace cumatrix
