#include "cumatrix/model/metadata_digest.hpp"

#include <algorithm>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix {

std::string digest_of(const CoreMetadata& metadata) {
  std::vector<std::string> lines{"name " + metadata.name, "version " + metadata.version.to_string(),
                                 "python " + metadata.requires_python.to_string()};
  for (const auto& requirement : metadata.requires_dist) lines.push_back("needs " + requirement.to_string());
  std::sort(lines.begin(), lines.end());
  return sha256(join(lines, "\n"));
}

}  // namespace cumatrix
