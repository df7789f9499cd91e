#include <fmt/format.h>

#include <algorithm>

#include "checks/cuda_stack.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

/// 12.8 for "+cu128".
std::optional<Version> variant_of(const Package& package) {
  if (package.version.find("+cu") == std::string::npos) return std::nullopt;
  const auto digits = parse_integer(split(version_of(package).local(), '.')[0].substr(2));
  return digits ? Version::parse(fmt::format("{}.{}", *digits / 10, *digits % 10)) : std::nullopt;
}

void check_torch_major(const CudaStack& stack, const Package& torch, const std::vector<std::string>& needs,
                       Findings& found) {
  if (!stack.cuda) return;
  std::optional<int> major;
  if (const auto variant = variant_of(torch)) major = static_cast<int>(variant->at(0));
  for (const auto& package : stack.packages) {
    if (!major && std::ranges::count(needs, package.name) > 0) major = stack.major_of(package);
  }
  if (!major) {
    found.add(finding(Kind::cpu_torch, fmt::format("{} does not seem to be built for CUDA", named(torch)),
                      "take torch from the index of a CUDA variant", {torch.name}));
  } else if (*major != stack.cuda->major) {
    found.add(finding(Kind::torch_cuda,
                      fmt::format("{} is built for CUDA {}, and the row is CUDA {}", named(torch), *major,
                                  stack.cuda->major),
                      fmt::format("take a torch built for CUDA {}", stack.cuda->major), {torch.name}));
  }
}

void check_companions(const CudaStack& stack, const Package& torch, const Version& variant, Findings& found) {
  for (const auto& package : stack.packages) {
    if (variant_of(package).value_or(variant).at(0) == variant.at(0)) continue;
    found.add(finding(Kind::torch_cuda,
                      fmt::format("{} and {} are built for two CUDA majors", named(torch), named(package)),
                      "take both from the index of one variant", {torch.name, package.name}));
  }
}

void check_torch_gpu(const CudaStack& stack, const Package& torch, const Version& variant, Findings& found) {
  const Declared& declared = stack.declared;
  const auto build = std::ranges::find_if(stack.facts.torch_builds, [&](const auto& known) {
    return known.torch.contains(version_of(torch)) && known.cuda.contains(variant) &&
           known.arch.value_or(declared.arch) == declared.arch;
  });
  if (declared.sm == 0 || build == stack.facts.torch_builds.end()) return;
  if (declared.sm >= build->oldest_sm && (build->newest_sm == 0 || declared.sm <= build->newest_sm)) return;
  found.add(
      finding(Kind::unsupported_gpu, fmt::format("{} has no code for GPU {}", named(torch), declared.gpu),
              build->fix.empty() ? "take another variant or release of torch" : build->fix, {torch.name}));
}

}  // namespace

void check_torch(const CudaStack& stack, const std::vector<std::string>& torch_needs, Findings& found) {
  const auto* torch = stack.find("torch");
  if (!torch) return;
  check_torch_major(stack, *torch, torch_needs, found);
  if (const auto variant = variant_of(*torch)) {
    check_companions(stack, *torch, *variant, found);
    check_torch_gpu(stack, *torch, *variant, found);
  }
}

}  // namespace cumatrix::checks
