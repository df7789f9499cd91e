#include "cumatrix/plan/stack_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/version.hpp"

namespace cumatrix::plan {
namespace {

/// From CUDA 13 on these lost their "-cuNN" suffix. The first kind is numbered like the toolkit.
constexpr std::array k_numbered_like_cuda{"nvidia-cublas",       "nvidia-cuda-cccl", "nvidia-cuda-crt",
                                          "nvidia-cuda-cupti",   "nvidia-cuda-nvcc", "nvidia-cuda-nvrtc",
                                          "nvidia-cuda-runtime", "nvidia-cudla",     "nvidia-npp",
                                          "nvidia-nvfatbin",     "nvidia-nvjitlink", "nvidia-nvjpeg",
                                          "nvidia-nvtx",         "nvidia-nvvm",      "nvidia-nvptxcompiler"};
constexpr std::array k_numbered_otherwise{"nvidia-cufft", "nvidia-cufile", "nvidia-curand", "nvidia-cusolver",
                                          "nvidia-cusparse"};
constexpr int k_first_without_suffix = 13;

bool among(const auto& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

Version version_of(const Package& package) {
  return Version::parse(package.version).value_or(Version());
}

std::string named(const Package& package) {
  return package.name + " " + package.version;
}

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

bool is_component(std::string_view name) {
  return among(k_numbered_like_cuda, name) || among(k_numbered_otherwise, name);
}

/// NVIDIA reserves names with empty releases numbered 0.0.0 or 0.0.1.
bool is_placeholder(const Package& package) {
  if (!package.version.starts_with('0')) return false;
  const auto version = version_of(package);
  const bool reserved =
      is_component(package.name) || (package.name.starts_with("nvidia-") && suffix_major(package.name));
  return reserved && version.at(0) == 0 && version.at(1) == 0 && version.at(2) <= 1;
}

std::optional<int> cuda_major_of(const Package& package) {
  if (is_placeholder(package)) return std::nullopt;
  if (const auto major = suffix_major(package.name)) return major;
  if (glob_match("jax-cuda1?-*", package.name)) return suffix_major(package.name.substr(0, 10) + "x");
  if (package.name == "cuda-toolkit" || package.name == "cuda-bindings" ||
      among(k_numbered_like_cuda, package.name)) {
    const auto first = static_cast<int>(version_of(package).at(0));
    return first >= 11 ? std::optional(first) : std::nullopt;
  }
  return among(k_numbered_otherwise, package.name) ? std::optional(k_first_without_suffix) : std::nullopt;
}

/// 128 for "+cu128".
std::optional<long long> variant_of(const Package& package) {
  if (package.version.find("+cu") == std::string::npos) return std::nullopt;
  return parse_integer(split(version_of(package).local(), '.')[0].substr(2));
}

class StackChecker {
public:
  StackChecker(const Declared& declared, const std::vector<Package>& packages)
      : m_declared(declared), m_cuda(CudaVersion::parse(declared.cuda)), m_packages(packages) {}

  Findings run(const std::vector<std::string>& torch_needs) {
    check_placeholders();
    check_toolkit_series();
    check_torch(torch_needs);
    check_torch_variant();
    check_majors();
    check_linker();
    return std::move(m_found);
  }

private:
  const Package* find(std::string_view name) const {
    const auto found = std::find_if(m_packages.begin(), m_packages.end(), [&](const Package& package) {
      return without_suffix(package.name) == name && !is_placeholder(package);
    });
    return found == m_packages.end() ? nullptr : &*found;
  }

  static Finding finding(std::string kind, const std::string& message, std::string fix) {
    return {.kind = std::move(kind),
            .message = message,
            .fixes = {std::move(fix)},
            .cause = split(message, '\n')[0]};
  }

  void block(std::string kind, const std::string& message, std::string fix) {
    m_found.problems.push_back(finding(std::move(kind), message, std::move(fix)));
  }

  void check_placeholders() {
    for (const auto& package : m_packages) {
      if (!is_placeholder(package)) continue;
      const auto plain = without_suffix(package.name);
      block("placeholder", fmt::format("{} is a placeholder that holds no library", named(package)),
            plain != package.name && is_component(plain)
                ? fmt::format("require {}: from CUDA 13 on, the toolkit's wheels have no suffix", plain)
                : "require a real release of it");
    }
  }

  void check_toolkit_series() {
    const auto* toolkit = find("cuda-toolkit");
    const auto* witness = toolkit ? toolkit : find("nvidia-cuda-nvrtc");
    if (!witness || !m_cuda) return;
    const auto version = version_of(*witness);
    if (fmt::format("{}.{}", version.at(0), version.at(1)) == m_cuda->series()) return;
    // NVRTC alone works across a major, and another major is for check_majors().
    if (!toolkit && std::cmp_not_equal(version.at(0), m_cuda->major)) return;
    (toolkit ? m_found.problems : m_found.warnings)
        .push_back(
            finding("toolkit-series",
                    fmt::format("{} is not of the row's series, CUDA {}", named(*witness), m_cuda->series()),
                    "require 'cuda-toolkit=={cuda_series}.*', or change CUDA_VER"));
  }

  void check_torch(const std::vector<std::string>& needs) {
    const auto* torch = find("torch");
    if (!torch || !m_cuda) return;
    std::optional<long long> major;
    if (const auto variant = variant_of(*torch)) major = *variant / 10;
    for (const auto& package : m_packages) {
      if (!major && among(needs, package.name)) major = cuda_major_of(package);
    }
    if (!major) {
      m_found.warnings.push_back(finding("cpu-torch",
                                         fmt::format("{} does not seem to be built for CUDA", named(*torch)),
                                         "take torch from the index of a CUDA variant"));
    } else if (*major != m_cuda->major) {
      block("torch-cuda",
            fmt::format("{} is built for CUDA {}, and the row is CUDA {}", named(*torch), *major,
                        m_cuda->major),
            fmt::format("take a torch built for CUDA {}", m_cuda->major));
    }
  }

  void check_torch_variant() {
    const auto* torch = find("torch");
    const auto variant = torch ? variant_of(*torch) : std::nullopt;
    if (!variant) return;
    for (const auto& package : m_packages) {
      if (variant_of(package).value_or(*variant) / 10 == *variant / 10) continue;
      block("torch-cuda",
            fmt::format("{} and {} are built for two CUDA majors", named(*torch), named(package)),
            "take both from the index of one variant");
    }
    // From 2.11 on, of the CUDA 12 builds only cu126 has code for GPUs before Turing.
    const bool old_gpu = m_declared.sm > 0 && m_declared.sm < 75;
    if (old_gpu && *variant > 126 && *variant < 130 && version_of(*torch) >= Version::from_release({2, 11})) {
      block("unsupported-gpu", fmt::format("{} has no code for GPU {}", named(*torch), m_declared.gpu),
            "take the cu126 variant");
    }
    if (m_declared.sm >= 100 && *variant < 128) {
      block("unsupported-gpu", fmt::format("{} has no code for GPU {}", named(*torch), m_declared.gpu),
            "take the cu128 variant or a later one");
    }
  }

  void check_majors() {
    std::map<int, std::vector<std::string>> by_major;
    bool has_library = false;
    for (const auto& package : m_packages) {
      if (const auto major = cuda_major_of(package)) {
        by_major[*major].push_back(named(package));
        has_library |= package.name.starts_with("nvidia-");
      }
    }
    if (by_major.empty() || (by_major.size() == 1 && (!m_cuda || by_major.contains(m_cuda->major)))) return;
    // With one major only, a wrong toolkit or torch has said it all.
    if (by_major.size() == 1 && !m_found.problems.empty()) return;

    std::vector<std::string> majors;
    std::string lines;
    for (auto& [major, names] : by_major) {
      if (names.size() > 3) names = {names[0], names[1], fmt::format("{} more", names.size() - 2)};
      majors.push_back(std::to_string(major));
      lines += fmt::format("\n  CUDA {}: {}", major, list_in_words(names));
    }
    const auto headline =
        by_major.size() > 1
            ? fmt::format("packages for CUDA {} are mixed", list_in_words(majors))
            : fmt::format("packages for CUDA {} are in a CUDA {} row", majors[0], m_cuda->major);
    // Bindings with no library beside them reach only the driver, which serves older majors too.
    const bool fatal = by_major.size() > 1 || has_library || m_declared.local_toolkit;
    (fatal ? m_found.problems : m_found.warnings)
        .push_back(finding("mixed-cuda", headline + lines, "require packages of one CUDA major, the row's"));
  }

  void check_linker() {
    const auto *linker = find("nvidia-nvjitlink"), *compiler = find("nvidia-cuda-nvrtc");
    if (!linker || !compiler) return;
    const auto have = version_of(*linker), need = version_of(*compiler);
    if (std::pair(have.at(0), have.at(1)) >= std::pair(need.at(0), need.at(1))) return;
    block("old-nvjitlink",
          fmt::format("{} cannot link the code of the newer {}", named(*linker), named(*compiler)),
          fmt::format("require '{}>={}.{}', or an older NVRTC", linker->name, need.at(0), need.at(1)));
  }

  const Declared& m_declared;
  std::optional<CudaVersion> m_cuda;
  const std::vector<Package>& m_packages;
  Findings m_found;
};

}  // namespace

Findings check_stack(const Declared& declared, const std::vector<Package>& packages,
                     const std::vector<std::string>& torch_needs) {
  return StackChecker(declared, packages).run(torch_needs);
}

}  // namespace cumatrix::plan
