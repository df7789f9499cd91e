#include "checks/binaries/back_ends.hpp"

#include <algorithm>

#include "checks/binaries/wording.hpp"
#include "cumatrix/binaries/library_names.hpp"

namespace cumatrix::checks {
namespace {

using binaries::Binary;

std::string without_digits(std::string path) {
  std::erase_if(path, [](char c) { return c >= '0' && c <= '9'; });
  return path;
}

/// Without the file's suffixes, whose numbers are Python's or the library's own.
std::string without_suffixes(const std::string& path) {
  return path.substr(0, path.find('.', path.rfind('/') + 1));
}

std::optional<int> cuda_major_of(const Binary& binary) {
  for (const auto& name : binary.needed) {
    if (const auto numbered = binaries::NumberedName::parse(name); numbered && numbered->cuda_major())
      return numbered->cuda_major();
  }
  return std::nullopt;
}

}  // namespace

bool is_other_back_end(const Binary& binary, const WheelFacts& wheel) {
  const auto uses_cuda = [](const Binary& one) {
    return !one.code.empty() || std::ranges::any_of(one.needed, binaries::is_toolkits);
  };
  return std::ranges::any_of(binary.needed, binaries::is_for_other_gpus) && !uses_cuda(binary) &&
         std::ranges::any_of(wheel.contents.binaries,
                             [&](const auto& entry) { return uses_cuda(*entry.second); });
}

bool is_twin(const std::string& path, const Binary& binary, long long number, const std::string& other_path,
             const Binary& other) {
  if (without_suffixes(path).find(std::to_string(number)) != std::string::npos ||
      without_digits(path) == without_digits(other_path))
    return true;
  std::vector<std::uint64_t> shared;
  std::ranges::set_intersection(binary.exports, other.exports, std::back_inserter(shared));
  return 2 * shared.size() > std::max(binary.exports.size(), other.exports.size());
}

bool is_other_majors_build(const std::string& path, const Binary& binary, const WheelFacts& wheel,
                           const Declared& declared) {
  const auto row = CudaVersion::parse(declared.cuda);
  const auto major = cuda_major_of(binary);
  if (!row || !major || major == row->major) return false;
  bool has_twin = false;
  each_native_binary(wheel, declared, [&](const std::string& other_path, const Binary& other) {
    has_twin =
        has_twin || (cuda_major_of(other) == row->major && is_twin(path, binary, *major, other_path, other));
  });
  return has_twin;
}

}  // namespace cumatrix::checks
