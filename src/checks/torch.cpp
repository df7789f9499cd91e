#include <fmt/format.h>

#include <algorithm>

#include "checks/cuda_stack.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

/// What a wheel is built for.
struct TorchVariant {
  int major = 0;  ///< Of CUDA; 0 if it is not for CUDA.
  std::optional<int> minor;

  /// Of "cu128", "cu92" or "cu12torch2.8". Any other label is not for CUDA.
  static TorchVariant of_label(std::string_view label) {
    const auto numbers = label.starts_with("cu") ? dotted_numbers(label.substr(2)) : std::vector<long long>();
    if (numbers.empty() || numbers[0] > 999) return {};
    const auto digits = static_cast<int>(numbers[0]);
    return digits < 20 ? TorchVariant{digits} : TorchVariant{digits / 10, digits % 10};
  }

  bool differs_from(const TorchVariant& other) const {
    return major != other.major || (minor && other.minor && minor != other.minor);
  }
  std::string in_words() const {
    if (major == 0) return "no CUDA";
    return minor ? fmt::format("CUDA {}.{}", major, *minor) : fmt::format("CUDA {}", major);
  }
};

/// The version that a requirement starts from; null if it has none.
const Version* first_allowed(const Requirement& need) {
  using enum Specifier::Op;
  for (const auto& clause : need.specifiers.clauses()) {
    if (clause.op == equal || clause.op == compatible) return &clause.version;
  }
  return nullptr;
}

/// A wheel with no label is the variant of the CUDA libraries that it requires.
TorchVariant variant_of(const CudaStack& stack, const Package& package) {
  if (const auto label = version_of(package).local(); !label.empty()) return TorchVariant::of_label(label);
  const auto needs = stack.needs.always(package.name);
  // Only these are numbered like the toolkit in their minor version too.
  for (const char* name : {"cuda-toolkit", "nvidia-cuda-runtime", "nvidia-cuda-nvrtc", "nvidia-cuda-cupti"}) {
    const auto* library = stack.find(name);
    const auto need = library ? std::ranges::find(needs, library->name, &Requirement::name) : needs.end();
    if (need == needs.end()) continue;
    const auto* pin = first_allowed(**need);
    const auto version = pin && pin->release().size() > 1 ? *pin : version_of(*library);
    return {static_cast<int>(version.at(0)), static_cast<int>(version.at(1))};
  }
  for (const auto& library : stack.packages) {
    if (std::ranges::count(needs, library.name, &Requirement::name) == 0) continue;
    if (const auto major = stack.major_of(library)) return {*major};
  }
  return {};
}

/// Nothing if it does not show. PyPI's torchvision has no label and requires no library, but is of the same
/// variant as PyPI's build of the torch that it pins.
std::optional<TorchVariant> variant_of_companion(const CudaStack& stack, const Package& companion,
                                                 const Package& torch) {
  const auto own = variant_of(stack, companion);
  if (own.major > 0 || !version_of(companion).local().empty()) return own;
  const auto pins_torch = [](const Requirement* need) {
    return need->name == "torch" && need->specifiers.has_pin();
  };
  if (companion.index != IndexRef::k_default || torch.index == companion.index ||
      std::ranges::none_of(stack.needs.always(companion.name), pins_torch))
    return std::nullopt;
  if (stack.declared.os == Os::windows) return TorchVariant{};
  for (const auto& known : stack.facts.torch_defaults) {
    if (stack.declared.arch == Arch::amd64 && known.torch.contains(version_of(torch)))
      return TorchVariant::of_label(known.variant);
  }
  return std::nullopt;
}

void check_companions(const CudaStack& stack, const Package& torch, const TorchVariant& variant,
                      Findings& found) {
  for (const auto& package : stack.packages) {
    std::optional<TorchVariant> own;
    if (std::ranges::count(stack.facts.torch_companions, package.name) > 0) {
      own = variant_of_companion(stack, package, torch);
    } else if (variant.major > 0 && package.version.find("+cu") != std::string::npos) {
      // Any other extension works across a major.
      if (const int major = variant_of(stack, package).major; major > 0) own = {major};
    }
    if (!own || !own->differs_from(variant)) continue;
    found.add(finding(Kind::torch_cuda,
                      fmt::format("{} is built for {}, and {} for {}", named(torch), variant.in_words(),
                                  named(package), own->in_words()),
                      "take both from the index of one variant", {package.name, torch.name}));
  }
}

void check_torch_gpu(const CudaStack& stack, const Package& torch, const TorchVariant& variant,
                     Findings& found) {
  const Declared& declared = stack.declared;
  if (declared.sm == 0 || !variant.minor) return;
  const auto cuda = Version::from_release(
      {static_cast<Version::Number>(variant.major), static_cast<Version::Number>(*variant.minor)});
  // A nightly is built like the release that it leads to.
  const auto release = Version::from_release(version_of(torch).release());
  const auto build = std::ranges::find_if(stack.facts.torch_builds, [&](const auto& known) {
    return known.torch.contains(release) && known.cuda.contains(cuda) &&
           known.arch.value_or(declared.arch) == declared.arch;
  });
  if (build == stack.facts.torch_builds.end()) return;
  const bool too_old = declared.sm < build->oldest_sm;
  if (!too_old && (build->newest_sm == 0 || declared.sm <= build->newest_sm)) return;
  const int limit = too_old ? build->oldest_sm : build->newest_sm;
  found.add(finding(
      Kind::unsupported_gpu,
      fmt::format("{} has no code for GPU {}\n  its build for {} has none {} compute capability {}.{}",
                  named(torch), declared.gpu, variant.in_words(), too_old ? "below" : "above", limit / 10,
                  limit % 10),
      build->fix.empty() ? "take another variant or release of torch" : build->fix, {torch.name}));
}

/// The tests of a GPU job skip themselves under a torch with no CUDA.
void check_cpu_torch(const CudaStack& stack, const Package& torch, Findings& found) {
  const auto wanted = stack.row.get(row_key::torch_cuda);
  const bool asked =
      stack.needs.is_asked(torch.name) || !wanted.empty() || !stack.row.get(row_key::torch_ver).empty();
  const bool for_cuda =
      !stack.declared.gpu.empty() || stack.declared.gpu_count > 1 || TorchVariant::of_label(wanted).major > 0;
  const auto cpu = finding(Kind::cpu_torch, fmt::format("{} is not built for CUDA", named(torch)),
                           "take torch from the index of a CUDA variant", {torch.name});
  if (asked && for_cuda) {
    found.add(cpu);
  } else if (wanted.empty() && stack.cuda) {
    found.warn(cpu);
  }
}

/// A row's TORCH_VER and TORCH_CUDA do nothing unless a rule reads them.
void check_torch_keys(const CudaStack& stack, const Package& torch, const TorchVariant& variant,
                      Findings& found) {
  const auto other = [&](Kind kind, const char* key, const std::string& detail, const char* fix) {
    found.add(finding(
        kind, fmt::format("the row has {} {}, but gets {}{}", key, stack.row.get(key), named(torch), detail),
        fix, {torch.name}));
  };
  const auto version = version_of(torch);
  const auto wanted = stack.row.get(row_key::torch_ver);
  // 2.9 is any 2.9.N, and <2.10 a range. A word, such as latest, is any torch.
  auto pin = SpecifierSet::try_parse("==" + wanted + ".*");
  if (!pin) pin = SpecifierSet::try_parse("==" + wanted);
  if (!pin) pin = SpecifierSet::try_parse(wanted);
  if (pin && !wanted.empty() && !pin->contains(version))
    other(Kind::other_torch, row_key::torch_ver, "", "require 'torch=={TORCH_VER}' in a rule");

  const auto label = stack.row.get(row_key::torch_cuda);
  const auto named_variant = TorchVariant::of_label(label);
  const auto says_it = [](const Finding& said) {
    return is(said, Kind::torch_cuda) || is(said, Kind::cpu_torch);
  };
  if ((named_variant.major > 0 || label == "cpu") && named_variant.differs_from(variant) &&
      std::ranges::none_of(found.problems, says_it)) {
    other(Kind::torch_cuda, row_key::torch_cuda,
          version.local().empty() ? ", which is built for " + variant.in_words() : "",
          "require 'torch=={TORCH_VER}+{TORCH_CUDA}' in a rule");
  }
}

}  // namespace

void check_torch(const CudaStack& stack, Findings& found) {
  const auto* torch = stack.find("torch");
  if (!torch) return;
  const auto variant = variant_of(stack, *torch);
  if (variant.major == 0) {
    check_cpu_torch(stack, *torch, found);
  } else if (stack.cuda && variant.major != stack.cuda->major) {
    found.add(finding(Kind::torch_cuda,
                      fmt::format("{} is built for CUDA {}, and the row is CUDA {}", named(*torch),
                                  variant.major, stack.cuda->major),
                      fmt::format("take a torch built for CUDA {}", stack.cuda->major), {torch->name}));
  }
  check_torch_keys(stack, *torch, variant, found);
  check_companions(stack, *torch, variant, found);
  check_torch_gpu(stack, *torch, variant, found);
}

}  // namespace cumatrix::checks
