#include "checks/cuda_stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

/// Of "-cu12" or "-cuda12x".
std::optional<int> suffix_major(std::string_view name) {
  const auto suffix = name.substr(name.rfind('-') + 1);
  if (suffix.size() == name.size() || !(glob_match("cu1?", suffix) || glob_match("cuda1?x", suffix)))
    return std::nullopt;
  const auto major = parse_integer(suffix.substr(suffix.find('1'), 2));
  return major ? std::optional(static_cast<int>(*major)) : std::nullopt;
}

std::string_view without_suffix(std::string_view name) {
  return suffix_major(name) ? name.substr(0, name.rfind('-')) : name;
}

void check_placeholders(const CudaStack& stack, Findings& found) {
  for (const auto& package : stack.packages) {
    if (!stack.is_placeholder(package)) continue;
    const auto plain = without_suffix(package.name);
    found.add(finding(Kind::placeholder,
                      fmt::format("{} is a placeholder that holds no library", named(package)),
                      plain != package.name && stack.is_component(plain)
                          ? fmt::format("require {}: from CUDA {} on, the toolkit's wheels have no suffix",
                                        plain, stack.facts.nvidia.first_major_without_suffix)
                          : "require a real release of it",
                      {package.name}));
  }
}

void check_toolkit_series(const CudaStack& stack, Findings& found) {
  const auto* toolkit = stack.find("cuda-toolkit");
  const auto* witness = toolkit ? toolkit : stack.find("nvidia-cuda-nvrtc");
  if (!witness || !stack.cuda) return;
  const auto version = version_of(*witness);
  if (fmt::format("{}.{}", version.at(0), version.at(1)) == stack.cuda->series()) return;
  // NVRTC alone works across a major, and another major is for check_majors().
  if (!toolkit && std::cmp_not_equal(version.at(0), stack.cuda->major)) return;
  const auto of_torch = stack.needs.always("torch");
  const auto fix =
      std::ranges::count(of_torch, witness->name, &Requirement::name) > 0
          ? fmt::format("torch brings it: take a torch for CUDA {}, or change CUDA_VER", stack.cuda->series())
          : std::string("require 'cuda-toolkit=={cuda_series}.*', or change CUDA_VER");
  const auto other =
      finding(Kind::toolkit_series,
              fmt::format("{} is not of the row's series, CUDA {}", named(*witness), stack.cuda->series()),
              fix, {witness->name});
  // The row's toolkit is then the local one, and a dependency may bring its own.
  const bool beside = stack.declared.local_toolkit && !stack.needs.is_asked(witness->name);
  toolkit && !beside ? found.add(other) : found.warn(other);
}

/// Whether another package has it as its own libraries for one major, and brings it whatever the major in
/// use: that one always needs it, and names its twin for another major too.
bool is_shipped_beside_a_twin(const CudaStack& stack, const Package& package) {
  const auto own = suffix_major(package.name);
  if (!own) return false;
  const auto stem = without_suffix(package.name);
  const auto is_twin = [&](const Requirement& need) {
    const auto major = suffix_major(need.name);
    return major && major != own && without_suffix(need.name) == stem &&
           (!stack.cuda || major == stack.cuda->major || own == stack.cuda->major);
  };
  return std::ranges::any_of(stack.needs.of, [&](const auto& entry) {
    const auto& needs = entry.second;
    return package.name.starts_with(entry.first + '-') &&
           std::ranges::count(needs.always, package.name, &Requirement::name) > 0 &&
           std::ranges::any_of(needs.metadata->requires_dist, is_twin);
  });
}

void check_majors(const CudaStack& stack, Findings& found) {
  std::map<int, std::vector<std::string>> by_major;
  std::vector<std::string> strangers;  // to the row's major
  bool has_library = false;
  for (const auto& package : stack.packages) {
    if (const auto major = stack.major_of(package); major && !is_shipped_beside_a_twin(stack, package)) {
      by_major[*major].push_back(named(package));
      if (!stack.cuda || *major != stack.cuda->major) strangers.push_back(package.name);
      has_library |= package.name.starts_with("nvidia-");
    }
  }
  const bool mixed = by_major.size() > 1;
  // With one major only, a wrong toolkit or torch has said it all.
  if (!mixed && (strangers.empty() || !stack.cuda || !found.problems.empty())) return;

  std::vector<std::string> majors;
  std::string lines;
  for (auto& [major, names] : by_major) {
    if (names.size() > 3) names = {names[0], names[1], fmt::format("{} more", names.size() - 2)};
    majors.push_back(std::to_string(major));
    lines += fmt::format("\n  CUDA {}: {}", major, list_in_words(names));
  }
  const auto headline =
      mixed ? fmt::format("packages for CUDA {} are mixed", list_in_words(majors))
            : fmt::format("packages for CUDA {} are in a CUDA {} row", majors[0], stack.cuda->major);
  const auto other =
      finding(Kind::mixed_cuda, headline + lines, "require packages of one CUDA major, the row's", strangers);
  // Bindings with no library beside them reach only the driver, which serves older majors too.
  mixed || has_library || stack.declared.local_toolkit ? found.add(other) : found.warn(other);
}

/// The toolkit series that this version of a library came in; nothing if it is older than all that are known.
std::optional<Version> series_of(const Package& library, const std::map<std::string, std::string>& firsts) {
  std::optional<Version> newest;
  for (const auto& [text, first] : firsts) {
    const auto series = Version::parse(text);
    if (Version::parse(first) <= version_of(library) && series > newest) newest = series;
  }
  return newest;
}

void check_linker(const CudaStack& stack, Findings& found) {
  const auto* linker = stack.find("nvidia-nvjitlink");
  if (!linker) return;
  const auto have = version_of(*linker);
  // Another major is for check_majors().
  const auto is_newer = [&](const Version& need) {
    return need.at(0) == have.at(0) && need.at(1) > have.at(1);
  };
  const auto refuse = [&](const Package& user, const Version& need, const std::string& message) {
    found.add(finding(
        Kind::old_nvjitlink, message,
        fmt::format("require '{}>={}.{}', or an older {}", linker->name, need.at(0), need.at(1), user.name),
        {linker->name, user.name}));
  };
  if (const auto* compiler = stack.find("nvidia-cuda-nvrtc"); compiler && is_newer(version_of(*compiler))) {
    refuse(*compiler, version_of(*compiler),
           fmt::format("{} cannot link the code of the newer {}", named(*linker), named(*compiler)));
  }
  for (const auto& [name, firsts] : stack.facts.nvidia.linker_users) {
    const auto* library = stack.find(name);
    if (const auto series = library ? series_of(*library, firsts) : std::nullopt;
        series && is_newer(*series)) {
      refuse(*library, *series,
             fmt::format("{} is too old for {}, which came in CUDA {}", named(*linker), named(*library),
                         series->to_string()));
    }
  }
}

}  // namespace

const Package* CudaStack::find(std::string_view name) const {
  const auto found = std::ranges::find_if(packages, [&](const Package& package) {
    return without_suffix(package.name) == name && !is_placeholder(package);
  });
  return found == packages.end() ? nullptr : &*found;
}

bool CudaStack::is_component(std::string_view name) const {
  return name.starts_with("nvidia-") && (std::ranges::count(facts.nvidia.numbered_like_cuda, name) > 0 ||
                                         std::ranges::count(facts.nvidia.numbered_otherwise, name) > 0);
}

/// NVIDIA reserves names with empty releases numbered 0.0.0 or 0.0.1.
bool CudaStack::is_placeholder(const Package& package) const {
  if (!package.version.starts_with('0')) return false;
  const auto version = version_of(package);
  const bool reserved =
      is_component(package.name) || (package.name.starts_with("nvidia-") && suffix_major(package.name));
  return reserved && version.at(0) == 0 && version.at(1) == 0 && version.at(2) <= 1;
}

std::optional<int> CudaStack::major_of(const Package& package) const {
  if (is_placeholder(package)) return std::nullopt;
  if (const auto major = suffix_major(package.name)) return major;
  if (glob_match("jax-cuda1?-*", package.name)) return suffix_major(package.name.substr(0, 10) + "x");
  if (std::ranges::count(facts.nvidia.numbered_like_cuda, package.name) > 0) {
    const auto first = static_cast<int>(version_of(package).at(0));
    return first >= 11 ? std::optional(first) : std::nullopt;
  }
  if (std::ranges::count(facts.nvidia.numbered_otherwise, package.name) == 0) return std::nullopt;
  return facts.nvidia.first_major_without_suffix;
}

Findings check_stack(const Declared& declared, const Row& row, const std::vector<Package>& packages,
                     const Needs& needs, const PackageFacts& facts) {
  const CudaStack stack{declared, row, packages, needs, facts};
  Findings found;
  check_placeholders(stack, found);
  check_toolkit_series(stack, found);
  check_torch(stack, found);
  check_majors(stack, found);
  check_linker(stack, found);
  return found;
}

}  // namespace cumatrix::checks
