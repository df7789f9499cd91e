#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/hardware.hpp"
#include "cumatrix/model/suite_report.hpp"

// Every check, and which of them must run where. CUDA versions are counted as the driver does: 12080 is 12.8.
namespace cumatrix {

/// Versions by normalised name.
using InstalledVersions = std::map<std::string, std::string>;

/// Goes up with each release that adds checks. A result owes those of the edition that it was made with.
constexpr int k_catalogue_edition = 2;

/// All that decides which checks apply.
struct Stack {
  Declared declared;
  int driver_cuda = 0;  ///< The CUDA version that the driver supports at least.
  InstalledVersions packages;
  bool faults = false;     ///< Whether provoking device faults was asked for.
  bool exclusive = false;  ///< One process at a time can use the GPU.
  int edition = k_catalogue_edition;

  /// What a cell can count on, whichever machine it gets.
  static Stack promised(const Declared& declared, InstalledVersions packages);
  /// The same, once it got `machine`, which settles what the row leaves open: the driver behind `latest`, the
  /// compute mode, an unnamed driver mode, and all about a GPU that the row names no known model for.
  static Stack promised_on(const Machine& machine, const Declared& declared, InstalledVersions packages);
  /// What a machine that was probed offers.
  static Stack found(const Machine& machine, InstalledVersions packages);

  /// The version of a package, under any "-cu12" suffix. A local toolkit holds NVRTC and nvJitLink.
  std::optional<std::string> version_of(std::string_view package) const;
};

constexpr std::string_view k_nvrtc_package = "nvidia-cuda-nvrtc";
constexpr std::string_view k_nvjitlink_package = "nvidia-nvjitlink";

struct PackageNeed {
  std::string_view name;
  std::string_view from;  ///< The oldest version that will do; empty for any.
};

struct Needs {
  int sm = 0;
  int driver_cuda = 0;
  std::string_view nvrtc;  ///< On the NVRTC route, the oldest version that compiles its kernels.
  bool own_target =
      false;  ///< On the NVRTC route: its kernels compile only for the very capability of the GPU.
  int gpu_count = 1;
  bool kernels = false;  ///< On the driver route: one of the two native routes must work.
  bool faults = false;   ///< It provokes a device fault, so it runs only on request.
  std::vector<PackageNeed> packages;
  /// Any further reason why it cannot run; empty if there is none.
  std::string (*excuse)(const Stack&) = nullptr;
  int since = 1;  ///< The edition that added the check.
};

struct CatalogueEntry {
  std::string_view id;       ///< "tma.edges".
  std::string_view summary;  ///< The property, as a sentence without its full stop.
  std::vector<Route> routes = {Route::embedded, Route::nvrtc};
  Needs needs;
};

/// Stack, memory, launch and TMA checks of cumatrix-suite, then those of the Python route.
const std::vector<CatalogueEntry>& catalogue();

struct Expectation {
  std::string id;
  Route route = Route::driver;
  std::string excuse;  ///< Why it need not run; empty if it must.

  bool must_run() const { return excuse.empty(); }
  bool operator==(const Expectation&) const = default;
};

/// One for each route of each entry, in the catalogue's order.
std::vector<Expectation> expectations(const Stack& stack);

/// `results`, with each check that had to run and did not, or is missing, marked as skipped. A skip that
/// the stack explains becomes not applicable.
std::vector<CheckResult> hold_to_catalogue(std::vector<CheckResult> results, const Stack& stack);

}  // namespace cumatrix
