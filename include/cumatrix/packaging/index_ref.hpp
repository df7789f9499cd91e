#pragma once

#include <string>
#include <vector>

namespace cumatrix {

/// A package index, as one cell sees it.
struct IndexRef {
  static constexpr const char* k_default = "default";

  std::string name = k_default;
  /// The values of the placeholders in its address, joined by '/': "cu132". Often empty.
  std::string variant;
  /// Empty for the default index when the rules name none. It may hold credentials: never print it.
  std::string url;
  std::vector<int> missing = {404};  ///< The statuses that mean "no such project".

  /// NVIDIA's archives of the toolkit, or a mirror of them. `--index toolkit=URL` names it.
  static IndexRef of_toolkits(std::string url) { return {"toolkit", "archives", std::move(url)}; }
  bool holds_toolkits() const { return key() == of_toolkits({}).key(); }

  /// What plans and recordings call it: "default", "torch/cu132".
  std::string key() const { return variant.empty() ? name : name + '/' + variant; }
  bool operator==(const IndexRef&) const = default;
};

}  // namespace cumatrix
