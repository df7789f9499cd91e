#include "cumatrix/index/manifest.hpp"

#include <nlohmann/json.hpp>

#include "cumatrix/base/text.hpp"
#include "index/http.hpp"
#include "index/page.hpp"

namespace cumatrix::index {
namespace {

std::string text_in(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

ArchiveName ArchiveName::parse(std::string_view listed) {
  auto parts = split(listed, '@');
  parts.resize(3);
  return {parts[0], parts[1], parts[2]};
}

std::string manifest_platform(Os os, Arch arch) {
  if (os == Os::windows) return arch == Arch::arm64 ? "windows-arm64" : "windows-x86_64";
  return arch == Arch::arm64 ? "linux-sbsa" : "linux-x86_64";
}

std::vector<DistributionFile> parse_manifest(const std::string& body, const std::string& url) {
  const auto manifest = nlohmann::json::parse(body, nullptr, false);
  LinkResolver links(url);
  std::vector<DistributionFile> files;
  if (!manifest.is_object()) throw BadResponse("sent a manifest that is not JSON, or not all of it");
  for (const auto& component : manifest.items()) {
    if (!component.value().is_object()) continue;
    for (const auto& platform : component.value().items()) {
      // cuda_compat keeps its archive one level further down, under a key such as "cuda13.3".
      const auto& entry = platform.value();
      const auto& build = entry.is_object() && entry.size() == 1 ? entry.front() : entry;
      const auto path = text_in(build, "relative_path");
      if (path.empty()) continue;
      const ArchiveName name{component.key(), platform.key(), path.substr(path.rfind('/') + 1)};
      auto& file = files.emplace_back(DistributionFile{.filename = name.listed(),
                                                       .url = links.resolve(path),
                                                       .sha256 = checked_sha256(text_in(build, "sha256"))});
      if (file.sha256.empty() || file.url.empty() || file.filename.find_first_of("/\\:") != std::string::npos)
        throw BadResponse("sent a manifest with no valid SHA-256 or path for " + name.component,
                          BadResponse::Retry::no);
      if (const auto size = parse_integer(text_in(build, "size"))) file.size = *size;
    }
  }
  if (files.empty()) throw BadResponse("sent a manifest that lists no archive");
  return files;
}

}  // namespace cumatrix::index
