#include "gate/variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::gate {
namespace {

template <class Wanted>
const Artifact* find_artifact(const Cell& cell, const Wanted& wanted) {
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      const auto found = std::ranges::find_if(install.artifacts, wanted);
      if (found != install.artifacts.end()) return &*found;
    }
  }
  return nullptr;
}

std::vector<Install> torch_of(const Cell& cell) {
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      for (const auto& text : install.requirements) {
        if (Requirement::parse(text).name != "torch") continue;
        return {{.group = "torch",
                 .source = "published",
                 .origin = install.origin,
                 .requirements = {text},
                 .index = install.index,
                 .index_serves_dependencies = install.index_serves_dependencies}};
      }
    }
  }
  return {};
}

/// From a label such as cu12torch2.8cxx11abitrue. One such as torch25.08 names a container, not a release.
std::vector<Install> torch_in_label(const std::string& label) {
  constexpr std::string_view k_torch = "torch";
  constexpr int k_first_container_year = 17;
  const auto at = label.find(k_torch);
  const auto numbers = dotted_numbers(at == std::string::npos ? "" : label.substr(at + k_torch.size()));
  if (numbers.size() < 2 || numbers[0] >= k_first_container_year) return {};
  return {{.group = "torch",
           .source = "published",
           .origin = {"the label " + label},
           .requirements = {fmt::format("torch=={}.{}.*", numbers[0], numbers[1])}}};
}

}  // namespace

Variants::Variants(const plan::Planner& planner) : m_release(*planner.release()) {
  if (planner.project().matrix.blocks.empty()) return;
  planner.widen(m_matrix, [](const Cell& cell) {
    return find_artifact(cell, [](const Artifact& artifact) { return !artifact.variant.empty(); }) != nullptr;
  });
}

Variant Variants::described(const std::string& package, const Version& version, const Target& target) const {
  const auto is_it = [&](const Artifact& artifact) {
    return artifact.name == package && !artifact.variant.empty() && is_of_variant(version, artifact.variant);
  };
  Variant variant{.label = version.local()};
  for (const auto& cell : m_matrix.cells) {
    if (cell.target.platform != target.platform || !find_artifact(cell, is_it)) continue;
    variant.installs = torch_of(cell);
    if (variant.installs.empty()) continue;
    // An index's address may hold them.
    for (const char* key : {row_key::torch_ver, row_key::torch_cuda}) {
      if (const auto value = cell.entry.row.get(key); !value.empty()) variant.keys.emplace_back(key, value);
    }
    break;
  }
  if (variant.installs.empty()) variant.installs = torch_in_label(variant.label);
  return variant;
}

std::vector<Variant> Variants::of(const std::string& package, const Target& target) const {
  const auto all = m_release.listing(package);
  std::vector<Variant> variants;
  for (const auto& release : all->releases()) {
    const auto& label = release.version.local();
    if (label.empty() || release.version.compare_public(all->releases().back().version) != 0) continue;
    if (plan::best_wheel(*plan::of_variant(all, label), target))
      variants.push_back(described(package, release.version, target));
  }
  // A label that stands alone and names no torch, such as a commit's, makes no variant.
  if (variants.empty() || (all->releases().size() == 1 && variants.front().installs.empty()))
    return {Variant{}};
  return variants;
}

}  // namespace cumatrix::gate
