#include "cumatrix/model/cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"

namespace cumatrix {

bool Exemption::covers(std::string_view name) const {
  return subject.empty() || glob_match(subject, name);
}

std::string_view to_string(Status status) {
  switch (status) {
    case Status::ready: return "ready";
    case Status::pending: return "pending";
    case Status::blocked: return "blocked";
    case Status::unknown: break;
  }
  return "unknown";
}

std::string Cell::summary() const {
  return fmt::format("Python {}, {}{}", target.python.to_string(),
                     declared.cuda.empty() ? "" : "CUDA " + declared.cuda + ", ", target.platform.name());
}

bool Cell::runs_anything() const {
  return std::any_of(steps.begin(), steps.end(),
                     [](const Step& step) { return step.suite || !trim(step.run).empty(); });
}

std::vector<Package> Cell::environment_of(const Step& step) const {
  std::map<std::string, const Package*> by_name;
  for (const auto& earlier : steps) {
    if (earlier.id == step.id || (!earlier.fresh && !step.fresh)) {
      for (const auto& package : earlier.packages) by_name[package.name] = &package;
    }
    if (earlier.id == step.id) break;
  }
  std::vector<Package> packages;
  packages.reserve(by_name.size());
  for (const auto& named : by_name) packages.push_back(*named.second);
  return packages;
}

const Step& Cell::closing_step() const {
  const auto shared =
      std::find_if(steps.rbegin(), steps.rend(), [](const Step& step) { return !step.fresh; });
  return shared == steps.rend() ? steps.back() : *shared;
}

const IndexRef* Cell::find_index(std::string_view key) const {
  if (key == default_index.key()) return &default_index;
  for (const auto& step : steps) {
    for (const auto& install : step.installs) {
      if (install.index && install.index->key() == key) return &*install.index;
    }
  }
  return nullptr;
}

}  // namespace cumatrix
