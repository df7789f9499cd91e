#include "cumatrix/model/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/version.hpp"
#include "model/catalogue_parts.hpp"

namespace cumatrix {
namespace {

constexpr int k_oldest_supported_cuda = 12000;
constexpr int k_oldest_supported_sm = 70;
// The embedded images come from CUDA 13's nvcc.
constexpr int k_embedded_cuda = 13000;
constexpr int k_embedded_sm = 75;

int cuda_number(std::string_view text) {
  const auto version = Version::parse(text);
  return version ? static_cast<int>(version->at(0) * 1000 + version->at(1) * 10) : 0;
}

std::string lacks_capability(const Stack& stack, int sm) {
  const Declared& declared = stack.declared;
  // No GPU that CUDA 13 supports is older, and none that the suite supports is older than the V100.
  const int implied = cuda_number(declared.cuda) >= k_embedded_cuda ? k_embedded_sm : k_oldest_supported_sm;
  if ((declared.sm ? declared.sm : implied) >= sm) return {};
  const std::string wanted = fmt::format("needs compute capability {}.{}", sm / 10, sm % 10);
  if (!declared.sm) return wanted + ", and the cell names no known GPU";
  return fmt::format("{}, and {} has {}.{}", wanted, declared.gpu, declared.sm / 10, declared.sm % 10);
}

std::string lacks_driver(const Stack& stack, int cuda) {
  if (stack.driver_cuda >= cuda) return {};
  return fmt::format("needs a driver for CUDA {}.{}, and the cell's may stop at {}.{}", cuda / 1000,
                     cuda % 1000 / 10, stack.driver_cuda / 1000, stack.driver_cuda % 1000 / 10);
}

std::string lacks_package(const Stack& stack, const PackageNeed& need) {
  const auto version = stack.version_of(need.name);
  if (!version) return fmt::format("the cell has no {}", need.name);
  const auto have = Version::parse(*version);
  if (need.from.empty() || !have || have->compare_release(*Version::parse(need.from)) >= 0) return {};
  return fmt::format("needs {} {}, and the cell has {}", need.name, need.from, *version);
}

std::string first_excuse(std::initializer_list<std::string> excuses) {
  const auto found =
      std::find_if(excuses.begin(), excuses.end(), [](const auto& one) { return !one.empty(); });
  return found == excuses.end() ? std::string() : *found;
}

/// For the capabilities that an NVRTC of CUDA 12 or 13 can serve by an older target alone.
std::string_view first_nvrtc_for(int sm) {
  static const std::map<int, std::string_view> k_firsts{
      {103, "12.9"}, {107, "13.4"}, {110, "13.0"}, {121, "12.9"}};
  const auto found = k_firsts.find(sm);
  return found == k_firsts.end() ? "" : found->second;
}

std::string lacks_route(const Stack& stack, Route route, const Needs& needs) {
  const std::string embedded =
      first_excuse({lacks_capability(stack, k_embedded_sm), lacks_driver(stack, k_embedded_cuda)});
  std::string nvrtc = first_excuse(
      {lacks_capability(stack, k_oldest_supported_sm),
       lacks_package(stack, {k_nvrtc_package, needs.nvrtc.empty() ? "12.0" : needs.nvrtc}),
       needs.own_target ? lacks_package(stack, {k_nvrtc_package, first_nvrtc_for(stack.declared.sm)}) : ""});
  if (route == Route::nvrtc) return nvrtc;
  if (embedded.empty()) return {};
  if (route == Route::embedded) return "the embedded image " + embedded;
  if (needs.kernels && !nvrtc.empty()) return fmt::format("the embedded image {}; {}", embedded, nvrtc);
  return {};
}

std::string excuse_for(const Stack& stack, Route route, const Needs& needs) {
  if (needs.since > stack.edition) return "it was added after this result was made";
  if (needs.faults && !stack.faults) return "provokes a device fault, so it runs only with --faults";
  if (stack.declared.gpu_count < needs.gpu_count) return fmt::format("needs {} GPUs", needs.gpu_count);
  std::string excuse =
      first_excuse({lacks_capability(stack, needs.sm), lacks_driver(stack, needs.driver_cuda),
                    lacks_route(stack, route, needs)});
  for (const PackageNeed& need : needs.packages) {
    if (excuse.empty()) excuse = lacks_package(stack, need);
  }
  return excuse.empty() && needs.excuse ? needs.excuse(stack) : excuse;
}

}  // namespace

Stack Stack::promised(const Declared& declared, InstalledVersions packages) {
  return {.declared = declared,
          .driver_cuda = std::max(declared.driver_cuda, k_oldest_supported_cuda),
          .packages = std::move(packages)};
}

Stack Stack::promised_on(const Machine& machine, const Declared& declared, InstalledVersions packages) {
  Stack stack = promised(declared, std::move(packages));
  if (declared.driver == "latest" && machine.driver_cuda != 0) stack.driver_cuda = machine.driver_cuda;
  if (declared.driver_mode.empty()) stack.declared.driver_mode = machine.driver_mode;
  if (declared.sm == 0 && machine.sm != 0) {
    stack.declared.gpu = machine.gpu;
    stack.declared.sm = machine.sm;
    if (declared.partition.empty()) stack.declared.partition = machine.partition;
  }
  stack.exclusive = machine.exclusive;
  return stack;
}

Stack Stack::found(const Machine& machine, InstalledVersions packages) {
  return {.declared = {.os = machine.os,
                       .arch = machine.arch,
                       .gpu = machine.gpu,
                       .sm = machine.sm,
                       .gpu_count = machine.gpu_count,
                       .minimum_driver = machine.driver,
                       .driver_mode = machine.driver_mode,
                       .wsl = machine.wsl,
                       .partition = machine.partition,
                       .driver_cuda = machine.driver_cuda},
          .driver_cuda = machine.driver_cuda,
          .packages = std::move(packages),
          .exclusive = machine.exclusive};
}

std::optional<std::string> Stack::version_of(std::string_view package) const {
  if (declared.local_toolkit && (package == k_nvrtc_package || package == k_nvjitlink_package)) {
    return declared.cuda;
  }
  for (const auto& [name, version] : packages) {
    if (name == package || glob_match(fmt::format("{}-cu??", package), name)) return version;
  }
  return std::nullopt;
}

const std::vector<CatalogueEntry>& catalogue() {
  static const auto k_entries = [] {
    std::vector<CatalogueEntry> all;
    for (const auto& part : {basic_entries(), tma_entries(), python_entries()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }();
  return k_entries;
}

std::vector<Expectation> expectations(const Stack& stack) {
  std::vector<Expectation> all;
  for (const CatalogueEntry& entry : catalogue()) {
    for (const Route route : entry.routes) {
      all.push_back({std::string(entry.id), route, excuse_for(stack, route, entry.needs)});
    }
  }
  return all;
}

std::vector<CheckResult> hold_to_catalogue(std::vector<CheckResult> results, const Stack& stack) {
  for (const Expectation& expected : expectations(stack)) {
    const auto result = std::find_if(results.begin(), results.end(), [&](const CheckResult& check) {
      return check.id == expected.id && check.route == expected.route;
    });
    if (result == results.end()) {
      if (!expected.must_run()) continue;
      results.push_back({expected.id, expected.route, CheckOutcome::skipped, "it has no result"});
    } else if (result->outcome == CheckOutcome::skipped || result->outcome == CheckOutcome::not_applicable) {
      result->outcome = expected.must_run() ? CheckOutcome::skipped : CheckOutcome::not_applicable;
      if (result->reason.empty())
        result->reason = expected.must_run() ? "it gave no reason" : expected.excuse;
    }
  }
  return results;
}

}  // namespace cumatrix
