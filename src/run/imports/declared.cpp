#include "run/imports/declared.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "cumatrix/base/text.hpp"

namespace cumatrix::run {

bool is_for_development(const std::string& extra) {
  static const std::set<std::string> k_words{
      "bench", "benchmark", "benchmarks",    "ci",   "coverage", "dev",  "devel",   "develop", "development",
      "doc",   "docs",      "documentation", "lint", "pytest",   "test", "testing", "tests"};
  return std::ranges::any_of(split(extra, '-'), [](const auto& word) { return k_words.contains(word); });
}

Declarations declarations_of(
    const std::string& package, const std::set<std::string>& under_test, const MarkerEnvironment& markers,
    const std::function<std::optional<CoreMetadata>(const std::string&)>& metadata_of) {
  using Ask = std::tuple<std::string, std::string, bool>;  // A package, an extra, and whether it is required.
  Declarations found;
  std::map<std::string, std::optional<CoreMetadata>> known;
  std::set<Ask> seen;
  for (std::vector<Ask> queue{{package, "", true}}; !queue.empty();) {
    const auto [name, extra, required] = queue.back();
    queue.pop_back();
    if (!seen.emplace(name, extra, required).second) continue;
    if (!known.contains(name)) known[name] = metadata_of(name);
    const auto& metadata = known[name];
    (metadata ? found.present : found.absent).insert(name);
    found.lacks_required = found.lacks_required || (!metadata && required);
    if (!metadata) continue;
    if (under_test.contains(name)) {
      if (is_for_development(extra) && !required) continue;
      for (const auto& offered : metadata->provides_extra) queue.emplace_back(name, offered, false);
    }
    for (const auto& requirement : metadata->requires_dist) {
      if (!requirement.applies(markers, extra)) continue;
      queue.emplace_back(requirement.name, "", required);
      for (const auto& asked : requirement.extras) queue.emplace_back(requirement.name, asked, required);
    }
  }
  return found;
}

}  // namespace cumatrix::run
