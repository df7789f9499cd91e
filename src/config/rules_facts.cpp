#include <fmt/format.h>

#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"

// The sections that add to the built-in facts.
namespace cumatrix::config {
namespace {

/// "9.0" or "90".
int read_capability(Reader& reader, Node node) {
  if (node.text.size() > 2 && node.text[node.text.size() - 2] == '.')
    node.text.erase(node.text.size() - 2, 1);
  return static_cast<int>(reader.integer(node, "a compute capability, such as 90 for 9.0,", 30, 999));
}

std::string read_driver(Reader& reader, const Node& node) {
  if (node.text.empty() || node.text.find_first_not_of("0123456789.") != std::string::npos) {
    reader.fault(node, fmt::format("{} is not a driver's version", describe(node)),
                 "write it as in 580.65.06");
  }
  return node.text;
}

SpecifierSet read_range(Reader& reader, const Node& node, std::string_view what) {
  const auto range = SpecifierSet::try_parse(reader.text(node, what));
  if (!range)
    reader.fault(node, fmt::format("{} is not a range of versions", describe(node)),
                 "write it as in '>=2.15' or '==12.8.*'");
  return range.value_or(SpecifierSet());
}

PackageFacts::TorchBuild read_torch_build(Reader& reader, const Node& node) {
  const auto given =
      reader.members(node, "a build of torch", {"torch", "cuda", "arch", "oldest_sm", "newest_sm", "fix"}, 1);
  PackageFacts::TorchBuild build{.torch = read_range(reader, given["torch"], "`torch`"),
                                 .cuda = read_range(reader, given["cuda"], "`cuda`"),
                                 .fix = reader.text(given["fix"], "`fix`")};
  if (given.has("arch")) build.arch = parse_arch(reader.word(given["arch"], "`arch`", {"amd64", "arm64"}));
  if (given.has("oldest_sm")) build.oldest_sm = read_capability(reader, given["oldest_sm"]);
  if (given.has("newest_sm")) build.newest_sm = read_capability(reader, given["newest_sm"]);
  return build;
}

}  // namespace

void read_hardware(Reader& reader, const Node& node, HardwareFacts& facts) {
  const auto members = reader.members(node, "`hardware`", {"gpus", "toolkits", "minimum_drivers"});
  for (const auto& [gpu, capability] : reader.entries(members["gpus"], "`gpus`")) {
    facts.gpus[to_lower(gpu.text)] = read_capability(reader, capability);
  }
  for (const auto& [series, value] : reader.entries(members["toolkits"], "`toolkits`")) {
    if (const auto cuda = CudaVersion::parse(series.text); !cuda || cuda->patch) {
      reader.fault(series, fmt::format("'{}' is not a toolkit's series", series.text), "write it as in 13.0");
    }
    const auto given =
        reader.members(value, "a toolkit", {"oldest_sm", "newest_sm", "linux_driver", "windows_driver"},
                       facts.toolkits.contains(series.text) ? 0 : 1);
    auto& toolkit = facts.toolkits[series.text];
    if (given.has("oldest_sm")) toolkit.oldest_sm = read_capability(reader, given["oldest_sm"]);
    if (given.has("newest_sm")) toolkit.newest_sm = read_capability(reader, given["newest_sm"]);
    if (given.has("linux_driver")) toolkit.linux_driver = read_driver(reader, given["linux_driver"]);
    if (given.has("windows_driver")) toolkit.windows_driver = read_driver(reader, given["windows_driver"]);
  }
  for (const auto& [major, value] : reader.entries(members["minimum_drivers"], "`minimum_drivers`")) {
    auto& drivers = facts.minimum_drivers[std::to_string(reader.integer(major, "a CUDA major", 1, 99))];
    const auto given = reader.members(value, "a major's drivers", {"linux", "windows"});
    for (const char* os : {"linux", "windows"}) {
      if (given.has(os)) drivers[os] = read_driver(reader, given[os]);
    }
  }
}

void read_package_facts(Reader& reader, const Node& node, PackageFacts& facts) {
  const auto members = reader.members(
      node, "`package_facts`", {"nvidia", "torch_builds", "torch_companions", "classifiers", "licenses"});
  const auto nvidia = reader.members(members["nvidia"], "`nvidia`",
                                     {"numbered_like_cuda", "numbered_otherwise", "linker_users"});
  const auto add = [&](const char* key, std::vector<std::string>& names, std::vector<std::string>& others) {
    for (const auto& name : reader.texts(nvidia[key], "a package's name"))
      std::erase(others, names.emplace_back(normalize_name(name)));
  };
  add("numbered_like_cuda", facts.nvidia.numbered_like_cuda, facts.nvidia.numbered_otherwise);
  add("numbered_otherwise", facts.nvidia.numbered_otherwise, facts.nvidia.numbered_like_cuda);
  for (const auto& [name, by_series] : reader.entries(nvidia["linker_users"], "`linker_users`")) {
    for (const auto& [series, first] : reader.entries(by_series, "a library's first versions")) {
      if (!CudaVersion::parse(series.text) || !Version::parse(first.text))
        reader.fault(series, "this is not a toolkit's series and a version",
                     "write it as in '13.5': 12.9.4.2");
      facts.nvidia.linker_users[normalize_name(name.text)][series.text] = first.text;
    }
  }
  for (const auto& name : reader.texts(members["torch_companions"], "a package's name"))
    facts.torch_companions.push_back(normalize_name(name));
  facts.classifiers = reader.texts(members["classifiers"], "a classifier");
  facts.licenses = reader.texts(members["licenses"], "an SPDX identifier");
  auto next = facts.torch_builds.begin();
  for (const Node& item : Reader::items(members["torch_builds"]))
    next = facts.torch_builds.insert(next, read_torch_build(reader, item)) + 1;
}

}  // namespace cumatrix::config
