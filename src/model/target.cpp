#include "cumatrix/model/target.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

/// "A.B" or "A.B.C" into the like-named members.
template <class Dotted>
std::optional<Dotted> parse_dotted(std::string_view text) {
  std::vector<int> numbers;
  for (const auto& piece : split(text, '.')) {
    const auto number = parse_integer(piece);
    if (!number || piece[0] == '-' || *number > 9999) return std::nullopt;
    numbers.push_back(static_cast<int>(*number));
  }
  if (numbers.size() != 2 && numbers.size() != 3) return std::nullopt;
  Dotted version{.major = numbers[0], .minor = numbers[1]};
  if (numbers.size() == 3) version.patch = numbers[2];
  return version;
}

std::string dotted(int major, int minor, std::optional<int> patch) {
  return patch ? fmt::format("{}.{}.{}", major, minor, *patch) : fmt::format("{}.{}", major, minor);
}

}  // namespace

std::optional<PythonVersion> PythonVersion::parse(std::string_view text) {
  const bool free_threaded = text.ends_with('t');
  auto version = parse_dotted<PythonVersion>(text.substr(0, text.size() - (free_threaded ? 1 : 0)));
  if (!version || version->major != 3) return std::nullopt;
  version->free_threaded = free_threaded;
  return version;
}

std::string PythonVersion::to_string() const {
  return dotted(major, minor, patch) + (free_threaded ? "t" : "");
}

std::string PythonVersion::no_dot() const {
  return fmt::format("{}{}{}", major, minor, free_threaded ? "t" : "");
}

std::optional<CudaVersion> CudaVersion::parse(std::string_view text) {
  return parse_dotted<CudaVersion>(text);
}

std::string CudaVersion::to_string() const {
  return dotted(major, minor, patch);
}

std::string CudaVersion::series() const {
  return dotted(major, minor, std::nullopt);
}

std::optional<Platform> Platform::parse(std::string_view name) {
  for (const Os os : {Os::linux, Os::windows}) {
    for (const Arch arch : {Arch::amd64, Arch::arm64}) {
      if (Platform platform{os, arch}; platform.name() == name) return platform;
    }
  }
  return std::nullopt;
}

const std::vector<std::string>& Platform::names() {
  static const std::vector<std::string> k_names{"linux-64", "linux-aarch64", "win-64", "win-arm64"};
  return k_names;
}

std::string Platform::name() const {
  return names()[(os == Os::windows ? 2 : 0) + (arch == Arch::arm64 ? 1 : 0)];
}

Target Target::of(const MatrixEntry& entry) {
  const auto refuse = [&](std::string_view key, std::string_view wanted) {
    return InputError(entry.origin, fmt::format("{} is '{}', not {}", key, entry.row.get(key), wanted));
  };
  const auto python = PythonVersion::parse(entry.row.get(row_key::py_ver));
  if (!python) throw refuse(row_key::py_ver, "a version like 3.14, 3.14t or 3.13.1");
  const auto arch = parse_arch(entry.row.get(row_key::arch));
  if (!arch) throw refuse(row_key::arch, "amd64 or arm64");
  Target target{.python = *python, .platform = {entry.os, *arch}};
  if (const auto text = entry.row.get(row_key::glibc); !text.empty()) {
    const auto glibc = parse_dotted<CudaVersion>(text);
    if (!glibc || glibc->major != 2) throw refuse(row_key::glibc, "a version like 2.28");
    target.glibc_minor = glibc->minor;
  }
  return target;
}

}  // namespace cumatrix
