#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks/binaries/back_ends.hpp"
#include "checks/binaries/wording.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/binaries/gpu_fit.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

using binaries::Binary;
using binaries::Code;
using binaries::Fit;

std::string cuda_in_words(int cuda) {
  return fmt::format("CUDA {}.{}", cuda / 1000, cuda % 1000 / 10);
}

std::vector<Code> entries_of(const Binary& binary) {
  std::vector<Code> entries;
  for (const auto* code : {&binary.code, &binary.other_code}) {
    for (const auto& containers : *code)
      entries.insert(entries.end(), containers.entries.begin(), containers.entries.end());
  }
  return entries;
}

/// The oldest driver's CUDA with which some entry serves the GPU. For an unnamed GPU, any entry may.
int least_cuda(const Binary& binary, int sm) {
  if (sm != 0) return binaries::best_fit(binary, sm).driver_cuda;
  std::optional<int> least;
  for (const auto& code : entries_of(binary)) {
    const auto fit = binaries::fit_of({&code, 1}, code.sm);
    if (fit.kind != Fit::Kind::none) least = std::min(least.value_or(fit.driver_cuda), fit.driver_cuda);
  }
  return least.value_or(0);
}

/// How one library's code suits the cell.
struct Suitability {
  Fit::Kind best = Fit::Kind::none;
  std::string gap;  ///< A line on what it lacks; may be empty.

  Suitability(const std::string& path, const Binary& binary, int sm, std::optional<int> driver) {
    if (sm == 0) {
      best = least_cuda(binary, 0) <= driver.value_or(least_cuda(binary, 0)) ? Fit::Kind::cubin
                                                                             : Fit::Kind::none;
    } else {
      best = binaries::best_fit(binary, sm, driver).kind;
    }
    std::size_t without = 0, all = 0;
    for (const auto& containers : binary.code) {
      all += containers.count;
      if (sm != 0 && binaries::fit_of(containers.entries, sm, driver).kind == Fit::Kind::none)
        without += containers.count;
    }
    if (best == Fit::Kind::none) {
      gap = fmt::format("{} has {}", path, binaries::code_in_words(binary.code));
      if (const int cuda = least_cuda(binary, sm)) gap += ", and needs a driver for " + cuda_in_words(cuda);
    } else if (without > 0) {
      gap = fmt::format("{} has none in {} of {}", path, without, count_of(all, "container"));
    }
  }
};

}  // namespace

DriverNeed check_device_code(const WheelFacts& wheel, const Declared& declared, const HardwareFacts& hardware,
                             Findings& found) {
  // NVIDIA's libraries keep most of their code where no reader can judge it.
  if (!wheel.ours && wheel.package.name.starts_with("nvidia-")) return {};
  // A driver of the newest branch that we know of, or of a later one, may know any CUDA.
  std::optional<int> driver;
  if (declared.has_exact_driver() && declared.driver_cuda < hardware.cuda_of_driver("99999"))
    driver = declared.driver_cuda;
  std::optional<Fit::Kind> best;
  std::optional<DriverNeed> need;
  std::vector<std::string> gaps, unknown;
  each_native_binary(wheel, declared, [&](const std::string& path, const Binary& binary) {
    if (is_other_majors_build(path, binary, wheel, declared)) return;
    const Suitability suits(path, binary, declared.sm, driver);
    if (binary.code.empty() && (binary.other_code.empty() || suits.best < Fit::Kind::ptx)) return;
    if (!binary.code.empty() || declared.sm != 0) best = std::max(best.value_or(suits.best), suits.best);
    // Loose files come one for each GPU.
    const bool is_loose = binary.format == Binary::Format::device_code;
    if (!suits.gap.empty())
      gaps.insert(is_loose ? gaps.end() : gaps.begin(), (is_loose ? "\t" : "") + suits.gap);
    const auto is_unknown = [&](const binaries::Containers& containers) {
      return binaries::fit_of(containers.entries, declared.sm, driver).kind == Fit::Kind::unknown;
    };
    if (declared.sm != 0 && std::ranges::any_of(binary.code, is_unknown)) unknown.push_back(path);
    const int cuda = least_cuda(binary, declared.sm);
    if (suits.best != Fit::Kind::none && (!need || cuda < need->cuda))
      need = {cuda, fmt::format("{} of {}, which has {}", shown(path), wheel.title(),
                                binaries::code_in_words(binary.code))};
  });
  if (!best) return {};
  if (!unknown.empty()) {
    found.add(not_inspected("the device code of " + wheel.title(),
                            "it has entries of an unknown kind, or whose use on this GPU is not documented",
                            shown(unknown.front()), {wheel.package.name}));
  }
  if (*best != Fit::Kind::none)
    std::erase_if(gaps, [](const std::string& gap) { return gap.starts_with('\t'); });
  for (auto& gap : gaps) gap = trim(gap);
  if (!gaps.empty()) {
    auto gpu = declared.sm == 0 ? "any GPU" : fmt::format("the {} (sm_{})", declared.gpu, declared.sm);
    if (driver) gpu += " with driver " + declared.driver;
    auto said =
        finding(Kind::no_device_code,
                fmt::format("{}{} has no code for {}{}", *best == Fit::Kind::none ? "" : "part of ",
                            wheel.title(), gpu, first_lines(gaps)),
                !wheel.ours        ? ""
                : declared.sm == 0 ? "build cubins too, or use a newer driver"
                                   : fmt::format("build it for sm_{} too, or use another GPU", declared.sm),
                {wheel.package.name});
    wheel.ours && *best == Fit::Kind::none ? found.add(std::move(said)) : found.warn(std::move(said));
  }
  return wheel.ours && need && !driver ? *need : DriverNeed{};
}

std::vector<int> gpus_lost(const binaries::Contents& last, const binaries::Contents& next,
                           const std::vector<int>& dropped, const HardwareFacts& hardware) {
  const auto is_dropped = [&](int sm) { return std::ranges::find(dropped, sm) != dropped.end(); };
  std::vector<Code> had, has;
  for (const auto& [path, binary] : last.binaries) {
    for (const auto& containers : binary->code)
      had.insert(had.end(), containers.entries.begin(), containers.entries.end());
  }
  for (const auto& [path, binary] : next.binaries) {
    if (binary->over_limit) return {};
    std::ranges::copy(entries_of(*binary), std::back_inserter(has));
  }
  std::erase_if(had, [&](const Code& code) { return is_dropped(code.sm); });
  std::set<int> gpus;
  for (const auto& [name, sm] : hardware.gpus) gpus.insert(sm);
  for (const auto& code : had) gpus.insert(code.sm);
  std::vector<int> lost;
  std::ranges::copy_if(gpus, std::back_inserter(lost), [&](int sm) {
    return !is_dropped(sm) && binaries::fit_of(had, sm).has_code() &&
           binaries::fit_of(has, sm).kind == Fit::Kind::none;
  });
  return lost;
}

}  // namespace cumatrix::checks
