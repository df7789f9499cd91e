#include "cumatrix/plan/saved.hpp"

#include <algorithm>

#include "cumatrix/base/hash.hpp"
#include "cumatrix/packaging/name.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {

Explanation explain_saved(const Cell& cell, const std::string& package) {
  const auto only = normalize_name(package);
  const TagSet tags(tag_target_of(cell.target));
  Explanation explanation{std::string(tags.abi()), std::string(tags.platform()), !only.empty()};
  bool any = only.empty();
  for (const auto& step : cell.steps) {
    auto& choices = explanation.steps.emplace_back();
    for (const auto& taken : step.packages) {
      if (!only.empty() && taken.name != only) continue;
      any = true;
      choices.push_back({.package = taken.name,
                         .version = taken.version,
                         .source = !taken.built_from.empty() ? taken.built_from
                                   : taken.index.empty()     ? "the wheel folder of " + taken.source
                                   : taken.index == IndexRef::k_default ? "the default index"
                                                                        : "index " + taken.index,
                         .releases = {{.version = taken.version, .files = {{taken.file, ""}}}}});
    }
  }
  if (!any) throw InputError({"--package"}, only + " has no part in this cell");
  return explanation;
}

void find_addresses(Cell& cell, index::Index& index, const IndexAddresses& addresses,
                    const std::vector<WheelsOption>& wheels) {
  for (auto& package : cell.verdict->packages) {
    if (const auto* named = cell.find_index(package.index)) {
      const auto& page = index.listing(addresses.apply(*named, cell.entry.row), package.name);
      while (page.state == State::waiting) index.wait();
      if (!page.value) continue;
      for (const auto& file : page.value->files()) {
        if (file.filename == package.file && file.sha256 == package.sha256) package.url = file.url;
      }
      continue;
    }
    for (const auto& option : wheels) {
      for (const auto& path : files_under(option.folder)) {
        if (path.filename() == package.file && sha256_of_file(path) == package.sha256)
          package.url = path.generic_string();
      }
    }
  }
}

}  // namespace cumatrix::plan
