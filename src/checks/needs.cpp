#include "cumatrix/checks/needs.hpp"

#include <algorithm>

namespace cumatrix::checks {

std::vector<const Requirement*> Needs::Of::all() const {
  auto both = always;
  both.insert(both.end(), for_extras.begin(), for_extras.end());
  return both;
}

void Needs::add(const std::string& name, const std::shared_ptr<const CoreMetadata>& metadata,
                const std::vector<std::string>& extras, const MarkerEnvironment& environment) {
  auto& known = of[name];
  const bool is_new = known.metadata != metadata;
  if (is_new) known = {metadata};
  if (!is_new && extras.empty()) return;
  for (const auto& need : metadata->requires_dist) {
    const auto under = [&](const std::string& extra) { return need.applies(environment, extra); };
    if (need.applies(environment)) {
      if (is_new) known.always.push_back(&need);
    } else if (std::ranges::any_of(extras, under) && std::ranges::count(known.for_extras, &need) == 0) {
      known.for_extras.push_back(&need);
    }
  }
}

bool Needs::is_asked(std::string_view name) const {
  return std::ranges::count(asked, name) > 0;
}

std::vector<const Requirement*> Needs::always(const std::string& name) const {
  const auto found = of.find(name);
  return found == of.end() ? std::vector<const Requirement*>() : found->second.always;
}

}  // namespace cumatrix::checks
