#include "upkeep/init/starter_versions.hpp"

#include <fmt/format.h>

#include <set>

#include "upkeep/init/test_needs.hpp"

namespace cumatrix::upkeep {
namespace {

/// The oldest that the suite's Python code runs on.
constexpr long long k_oldest_starter_minor = 10;

bool allows_python(const FoundPackage& package, const std::string& python) {
  const auto& range = package.declared.requires_python;
  return range.contains(*Version::parse(python)) || range.contains(*Version::parse(python + ".99"));
}

/// A package that lists no Python in its classifiers has said nothing.
std::optional<bool> lists_python(const FoundPackage& package, const std::string& python) {
  const std::string start = "Programming Language :: Python :: ";
  if (std::ranges::none_of(package.classifiers, [&](const auto& c) { return c.starts_with(start + "3."); }))
    return std::nullopt;
  return std::ranges::count(package.classifiers, start + python) > 0;
}

/// The series that the project's torch comes with: by its own indexes, or else one of each major on PyPI.
std::vector<std::string> series_for_torch(const std::vector<FoundPackage>& packages,
                                          const std::vector<Requirement>& needs, const PackageFacts& facts) {
  std::vector<std::string> all;
  for (const auto& package : packages) {
    const auto sources = package.sources.find("torch");
    for (const auto& source : sources == package.sources.end() ? std::vector<UvSource>() : sources->second) {
      if (auto series = series_of_variant(variant_in_url(source.index_url)); !series.empty())
        all.push_back(std::move(series));
    }
  }
  if (!all.empty()) return all;
  std::map<long long, std::string> by_major;
  for (const auto& known : facts.torch_defaults) {
    if (!some_torch_is_in(known.torch, needs)) continue;
    const auto series = series_of_variant(known.variant);
    auto& chosen = by_major[dotted_numbers(series).at(0)];
    const auto is_chosen = [&](const std::string& usual) { return usual.starts_with(chosen + "."); };
    if (std::ranges::none_of(facts.init.cuda, is_chosen)) chosen = series;
  }
  for (const auto& [major, series] : by_major) all.push_back(series);
  return all;
}

/// False if its name or a dependency, such as cupy-cuda12x or jax[cuda12], ties it to another major.
bool can_use_major(const FoundPackage& package, int major) {
  const auto is_for_another = [&](const std::string& name) {
    return (glob_match("*-cu1?", name) && !name.ends_with(std::to_string(major))) ||
           (glob_match("*-cuda1?x", name) && !name.ends_with(fmt::format("{}x", major)));
  };
  const auto excludes = [&](const config::Pyproject::Dependency& dependency) {
    const auto& need = dependency.requirement;
    bool allowed = need.name != "cuda-bindings" && need.name != "cuda-python" && need.name != "cuda-toolkit";
    for (int minor = 0; minor < 10; ++minor)
      allowed |= need.specifiers.contains(*Version::parse(fmt::format("{}.{}.9", major, minor)));
    const auto names_another = [&](const std::string& extra) {
      return (glob_match("cu1?", extra) || glob_match("cuda1?", extra)) &&
             !extra.ends_with(std::to_string(major));
    };
    return !allowed || is_for_another(need.name) || std::ranges::any_of(need.extras, names_another);
  };
  return package.gets_cuda_suffix || (!is_for_another(package.declared.name) &&
                                      std::ranges::none_of(package.declared.dependencies, excludes));
}

/// Keeps those that pass, unless none does.
template <typename Passes>
void prefer_versions(std::vector<std::string>& versions, const Passes& passes) {
  if (std::ranges::any_of(versions, passes)) std::erase_if(versions, std::not_fn(passes));
}

}  // namespace

bool some_torch_is_in(const SpecifierSet& range, const std::vector<Requirement>& needs) {
  for (int release = 0; release < 400; ++release) {
    const auto torch = *Version::parse(fmt::format("2.{}.{}", release / 4, release % 4));
    const auto allows = [&](const auto& need) {
      return need.name != "torch" || need.specifiers.contains(torch);
    };
    if (range.contains(torch) && std::ranges::all_of(needs, allows)) return true;
  }
  return false;
}

bool is_numbered(const std::string& torch) {
  return SpecifierSet::try_parse("==" + torch).has_value();
}

std::string series_of_variant(const std::string& variant) {
  if (!glob_match("cu1??", variant) || !parse_integer(variant.substr(2))) return "";
  return variant.substr(2, 2) + "." + variant.substr(4);
}

std::string variant_in_url(std::string url) {
  if (url.ends_with('/')) url.pop_back();
  auto last = url.substr(url.rfind('/') + 1);
  return last == "cpu" || !series_of_variant(last).empty() ? last : "";
}

std::vector<std::string> starter_pythons(const std::vector<FoundPackage>& packages, const PackageFacts& facts,
                                         Notes& notes) {
  const auto& usual = facts.init;
  const auto all_allow = [&](const std::string& python) {
    return std::ranges::all_of(packages, [&](const auto& p) { return allows_python(p, python); });
  };
  std::vector<std::string> pythons;
  for (auto minor = k_oldest_starter_minor; minor <= dotted_numbers(usual.next_python).at(1); ++minor) {
    if (auto python = fmt::format("3.{}", minor); all_allow(python)) pythons.push_back(std::move(python));
  }
  if (pythons.empty()) {
    throw InputError(Location{}, fmt::format("the packages allow no Python from 3.{} to {} together",
                                             k_oldest_starter_minor, usual.next_python));
  }
  prefer_versions(pythons, [&](const std::string& python) {
    bool wanted = std::ranges::count(usual.python, python) > 0;
    for (const auto& package : packages) {
      const auto listed = lists_python(package, python);
      if (!listed.value_or(true)) return false;
      wanted |= listed || (python != usual.next_python && !package.declared.requires_python.empty());
    }
    return wanted;
  });
  const auto older = fmt::format("3.{}", k_oldest_starter_minor - 1);
  if (all_allow(older) && !all_allow("3.0")) notes.add(fmt::format("Python {} and older get no rows", older));
  return pythons;
}

std::vector<std::string> starter_toolkits(const std::vector<FoundPackage>& packages,
                                          const PackageFacts& facts, Notes& notes) {
  std::vector<Requirement> needs;
  std::vector<std::string> series;
  for (const auto& package : packages) {
    for (const auto& toolkit : facts.init.cuda) {
      std::ranges::move(TestNeeds::of(package, CudaVersion::parse(toolkit), false, notes).requirements,
                        std::back_inserter(needs));
    }
    for (const auto& extra : package.declared.extras) series.push_back(series_of_variant(extra.first));
  }
  std::erase(series, "");
  const bool extends_torch = std::ranges::any_of(packages, &FoundPackage::builds_against_torch);
  if (series.empty() && (extends_torch || std::ranges::count(needs, "torch", &Requirement::name) > 0))
    series = series_for_torch(packages, needs, facts);

  std::vector<std::string> toolkits = series.empty() ? facts.init.cuda : series;
  for (auto& toolkit : toolkits) {
    for (const auto& usual : facts.init.cuda) toolkit = usual.starts_with(toolkit + ".") ? usual : toolkit;
  }
  std::ranges::sort(toolkits, [](const auto& a, const auto& b) { return dotted_order(a, b) < 0; });
  toolkits.erase(std::unique(toolkits.begin(), toolkits.end()), toolkits.end());
  prefer_versions(toolkits, [&](const std::string& text) {
    const auto major = CudaVersion::parse(text)->major;
    return std::ranges::all_of(packages, [&](const auto& package) { return can_use_major(package, major); });
  });
  prefer_versions(toolkits, [&](const std::string& text) {
    return std::ranges::any_of(packages,
                               [&](const auto& p) { return has_needs_for(p, *CudaVersion::parse(text)); });
  });
  for (const std::string older : {"11.8", "12.9"}) {
    const auto cuda = *CudaVersion::parse(older);
    if (std::ranges::any_of(packages, [&](const auto& p) { return has_needs_for(p, cuda); }) &&
        CudaVersion::parse(toolkits.front())->major > cuda.major)
      notes.add(fmt::format("CUDA {} has an extra or a group, but gets no rows", cuda.major));
  }
  if (extends_torch && toolkits.size() > 1) {
    notes.add(
        "a build fits only the torch that it was made with, so the matrix has one toolkit: for more, "
        "give the rows a TORCH_VER and the artifact a `variant`");
    return {toolkits.back()};
  }
  return toolkits;
}

}  // namespace cumatrix::upkeep
