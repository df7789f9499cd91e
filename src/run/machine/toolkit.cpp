#include "run/machine/toolkit.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/target.hpp"

namespace cumatrix::run {
namespace {

std::string version_in_manifest(const Path& root) {
  const auto json = nlohmann::json::parse(read_file(root / "version.json").value_or(""), nullptr, false);
  const nlohmann::json::json_pointer where("/cuda/version");
  if (!json.contains(where) || !json.at(where).is_string()) return {};
  auto pieces = split(json.at(where).get<std::string>(), '.');
  // Some releases have a build's date in place of the update's number.
  if (pieces.size() > 2 && pieces[2].size() > 2) pieces.resize(2);
  const auto version = CudaVersion::parse(join(pieces, "."));
  return version ? version->to_string() : "";
}

/// A toolkit put together from the redistributable archives has no manifest.
std::string version_in_header(const Path& root) {
  constexpr std::string_view k_definition = "#define CUDA_VERSION ";
  // conda keeps the headers under `targets` alone.
  auto header = read_file(root / "include" / "cuda.h");
  if (!header)
    header = read_file(root / "targets" / (host().arch == Arch::arm64 ? "sbsa-linux" : "x86_64-linux") /
                       "include" / "cuda.h");
  for (const auto& line : split(header.value_or(""), '\n')) {
    if (!line.starts_with(k_definition)) continue;
    if (const auto number = parse_integer(trim(std::string_view(line).substr(k_definition.size())))) {
      return fmt::format("{}.{}", *number / 1000, *number % 1000 / 10);
    }
  }
  return {};
}

}  // namespace

Toolkit Toolkit::locate(const Path& cuda_home) {
  Path root = cuda_home;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (root.empty()) root = environment_variable(variable).value_or("");
  }
  if (root.empty()) return {};
  Toolkit toolkit{.root = std::filesystem::absolute(root)};
  if (!std::filesystem::is_directory(root)) return toolkit;
  toolkit.version = version_in_manifest(root);
  if (toolkit.version.empty()) toolkit.version = version_in_header(root);
  return toolkit;
}

std::string Toolkit::mismatch(const std::string& cuda) const {
  const std::string wants = fmt::format("the cell wants a local CUDA {}", cuda);
  if (root.empty()) return wants + ", and neither --cuda-home nor CUDA_HOME names one";
  const auto found = CudaVersion::parse(version);
  if (!found)
    return fmt::format("{}, and {} has neither version.json nor include/cuda.h", wants,
                       root.generic_string());
  const auto wanted = CudaVersion::parse(cuda).value_or(*found);
  const bool same_update = !wanted.patch || !found->patch || wanted.patch == found->patch;
  if (wanted.series() == found->series() && same_update) return {};
  return fmt::format("{}, and {} is {}", wants, root.generic_string(), version);
}

std::vector<Path> Toolkit::library_folders() const {
  using Names = std::vector<std::string>;
  const Names names =
      host().os == Os::windows
          ? Names{"bin", host().arch == Arch::arm64 ? "bin/arm64" : "bin/x64", "nvvm/bin", "nvvm/bin/x64"}
          : Names{"lib64", "lib", "nvvm/lib64"};
  std::vector<Path> folders;
  for (const auto& name : names) {
    if (!root.empty() && std::filesystem::is_directory(root / name)) folders.push_back(root / name);
  }
  return folders;
}

}  // namespace cumatrix::run
