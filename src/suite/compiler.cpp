#include "suite/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/text.hpp"
#include "suite/check.hpp"
#include "suite/stack/code_model.hpp"

namespace cumatrix::suite {
namespace {

std::vector<Path> entries_of(const Path& folder) {
  std::error_code absent;
  std::vector<Path> entries(std::filesystem::directory_iterator(folder, absent), {});
  std::sort(entries.begin(), entries.end());
  return entries;
}

/// The files in the folders where toolkits and wheels keep their libraries.
std::vector<Path> library_files(const Path& place) {
  if (!std::filesystem::is_directory(place)) return {place};
  std::vector<Path> roots = entries_of(place / "nvidia");
  roots.insert(roots.begin(), place);
  std::vector<Path> files;
  for (const Path& root : roots) {
    for (const char* folder : {"", "lib64", "lib", "bin", "bin/x64", "bin/x86_64", "bin/arm64"}) {
      const std::vector<Path> entries = entries_of(root / folder);
      files.insert(files.end(), entries.begin(), entries.end());
    }
  }
  return files;
}

/// 12 for libnvrtc.so.12.6.85, nvrtc64_120_0.dll and nvJitLink_120_0.dll; 0 for another library's file.
int major_in_name(std::string_view library, const std::string& name) {
  if (name.find(".alt.") != std::string::npos) return 0;
  for (const std::string& pattern : {fmt::format("lib{}.so.*", library), fmt::format("{}64_*.dll", library),
                                     fmt::format("{}_*.dll", library)}) {
    if (glob_match(pattern, name)) {
      return static_cast<int>(parse_integer(name.substr(pattern.find('*'), 2)).value_or(0));
    }
  }
  return 0;
}

/// NVRTC opens its builtins by bare name, which would find the system's, or none, unless they are loaded.
SharedLibrary open_with_builtins(const Path& nvrtc) {
  const int major = major_in_name("nvrtc", nvrtc.filename().string());
  if (const auto builtins = find_cuda_library("nvrtc-builtins", nvrtc.parent_path(), major)) {
    const SharedLibrary loaded(*builtins);
  }
  return SharedLibrary(nvrtc);
}

/// NVRTC's calls take only pointers and integers, and return 0 for success.
template <typename... Arguments>
int try_nvrtc(const SharedLibrary& nvrtc, const std::string& name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(nvrtc.symbol(name));
  return function ? function(arguments...) : -1;
}

template <typename... Arguments>
void call_nvrtc(const SharedLibrary& nvrtc, const std::string& name, Arguments... arguments) {
  if (const int result = try_nvrtc(nvrtc, name, arguments...)) {
    throw Failure(fmt::format("{} of {} returned {}", name, nvrtc.path().string(), result));
  }
}

/// `what` is "PTX", "CUBIN", "LTOIR" or "ProgramLog".
std::string product_of(const SharedLibrary& nvrtc, void* program, std::string_view what) {
  std::size_t size = 0;
  call_nvrtc(nvrtc, fmt::format("nvrtcGet{}Size", what), program, &size);
  std::string bytes(size, '\0');
  if (size > 0) call_nvrtc(nvrtc, fmt::format("nvrtcGet{}", what), program, bytes.data());
  return bytes;
}

}  // namespace

const KernelUnit& kernel_unit(std::string_view name) {
  for (const KernelUnit& unit : kernel_units()) {
    if (unit.name == name) return unit;
  }
  throw std::logic_error(fmt::format("there is no kernels/{}.cu", name));
}

std::optional<Path> find_cuda_library(std::string_view library, const Path& place, int major) {
  std::optional<Path> best;
  std::pair<bool, int> best_rank{false, 0};
  for (const Path& file : library_files(place)) {
    const int its_major = major_in_name(library, file.filename().string());
    const std::pair rank{its_major == major, its_major};
    if (its_major > 0 && rank > best_rank) {
      best = file;
      best_rank = rank;
    }
  }
  return best;
}

Compiler::Compiler(const Path& library) : m_library(open_with_builtins(library)) {}

int Compiler::version() const {
  int major = 0;
  int minor = 0;
  call_nvrtc(m_library, "nvrtcVersion", &major, &minor);
  return major * 1000 + minor * 10;
}

std::vector<int> Compiler::targets() const {
  int count = 0;
  call_nvrtc(m_library, "nvrtcGetNumSupportedArchs", &count);
  std::vector<int> all(count);
  call_nvrtc(m_library, "nvrtcGetSupportedArchs", all.data());
  return all;
}

Compiled Compiler::compile(std::string_view source, std::string_view name,
                           const std::vector<std::string>& options) const {
  std::vector<const char*> words{"-std=c++17"};
  // From 12.9 on NVRTC may answer from the driver's cache, which would test nothing.
  if (version() >= 12090) words.push_back("--no-cache");
  for (const std::string& option : options) words.push_back(option.c_str());

  void* program = nullptr;
  call_nvrtc(m_library, "nvrtcCreateProgram", &program, std::string(source).c_str(),
             std::string(name).c_str(), 0, nullptr, nullptr);
  const auto destroy = [this](void** handle) { try_nvrtc(m_library, "nvrtcDestroyProgram", handle); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);

  if (try_nvrtc(m_library, "nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data()) !=
      0) {
    std::string log = product_of(m_library, program, "ProgramLog");
    std::erase(log, '\0');
    throw Failure(fmt::format("NVRTC did not compile {} with {}:\n{}", name, join(options, " "), trim(log)));
  }
  if (std::find(options.begin(), options.end(), "-dlto") != options.end()) {
    return {.lto_ir = product_of(m_library, program, "LTOIR")};
  }
  return {.cubin = product_of(m_library, program, "CUBIN"), .ptx = product_of(m_library, program, "PTX")};
}

std::string Compiler::image(const KernelUnit& unit, int sm, const Path& replacements) const {
  const int target = best_target(targets(), sm);
  if (target < unit.min_sm || (unit.arch_specific && target != sm)) {
    throw Skip(fmt::format("this NVRTC cannot compile {}.cu for sm_{}", unit.name, sm));
  }
  const bool runs_as_it_is = target / 10 == sm / 10;
  const std::string option =
      fmt::format("-arch={}_{}{}", runs_as_it_is ? "sm" : "compute", target, unit.arch_specific ? "a" : "");
  const std::string file = fmt::format("{}.cu", unit.name);
  const auto replacement = replacements.empty() ? std::nullopt : read_file(replacements / file);
  Compiled compiled = compile(replacement.value_or(std::string(unit.source)), file, {option});
  return std::move(runs_as_it_is ? compiled.cubin : compiled.ptx);
}

}  // namespace cumatrix::suite
