#include "upkeep/init/first_match.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>

#include "cumatrix/model/target.hpp"
#include "upkeep/init/starter_versions.hpp"
#include "upkeep/init/workflow_rows.hpp"

namespace cumatrix::upkeep {
namespace {

/// Selectors that match the row, plainest first. If one is among those of any row, it is among those of each
/// row that it matches.
std::vector<KeyValues> selectors_matching(const MatrixEntry& entry, Choosing choosing) {
  const auto& row = entry.row;
  const auto cuda = CudaVersion::parse(row.get(row_key::cuda_ver));
  const bool local = row.get(row_key::local_ctk) == "1";
  KeyValues facts;
  if (!cuda) facts.emplace_back(row_key::cuda_ver, k_no_cuda);
  if (local) facts.emplace_back(row_key::local_ctk, "1");
  for (const char* key : {k_runs_on, row_key::gpu}) {
    if (choosing == Choosing::runner && !row.get(key).empty()) facts.emplace_back(key, "*");
  }
  if (const auto torch = row.get(row_key::torch_ver); !torch.empty())
    facts.emplace_back(row_key::torch_ver, is_numbered(torch) ? ">=0" : torch);
  if (!row.get(row_key::torch_cuda).empty()) facts.emplace_back(row_key::torch_cuda, "*");
  if (cuda) {
    facts.insert(
        facts.end(),
        {{"cuda_major", "*"}, {"cuda_major", std::to_string(cuda->major)}, {"cuda_series", cuda->series()}});
  }
  facts.emplace_back("platform", Target::of(entry).platform.name());
  if (!local) facts.emplace_back(row_key::local_ctk, "0");
  std::vector<KeyValues> selectors{{}};
  for (const auto& fact : facts) {
    for (std::size_t i = 0, count = selectors.size(); i < count; ++i) {
      if (selectors[i].size() == 3 || find_value(selectors[i], fact.first)) continue;
      selectors.push_back(selectors[i]);
      selectors.back().push_back(fact);
    }
  }
  selectors.erase(selectors.begin());
  std::ranges::stable_sort(selectors, {}, &KeyValues::size);
  return selectors;
}

}  // namespace

std::vector<std::string> first_match_rules(const std::vector<std::pair<MatrixEntry, std::string>>& wanted,
                                           const std::string& nothing, Choosing choosing) {
  std::set<std::pair<std::vector<KeyValues>, std::string>> open;
  for (const auto& [entry, text] : wanted) open.emplace(selectors_matching(entry, choosing), text);
  std::vector<std::string> lines;
  while (std::ranges::any_of(open, [&](const auto& row) { return row.second != open.begin()->second; })) {
    std::map<KeyValues, std::multiset<std::string>> reach;
    for (const auto& [selectors, text] : open) {
      for (const auto& selector : selectors) reach[selector].insert(text);
    }
    // Its rows must agree. Then it is better for outlasting a bump of CUDA, for giving them something, and
    // for being short or matching many.
    const auto worth = [&](const KeyValues& selector) {
      const auto& texts = reach.at(selector);
      return std::tuple(*texts.begin() == *texts.rbegin(), !find_value(selector, "cuda_series"),
                        !texts.begin()->empty(), texts.size() * 2 / (selector.size() + 1),
                        -std::ssize(selector));
    };
    KeyValues best = open.begin()->first.front();
    for (const auto& row : open) {
      for (const auto& selector : row.first) {
        if (worth(selector) > worth(best)) best = selector;
      }
    }
    std::vector<std::string> conditions;
    for (const auto& [key, value] : best)
      conditions.push_back(fmt::format("{}: {}", key, single_quoted(value)));
    const auto& text = *reach.at(best).rbegin();
    lines.push_back(
        fmt::format("{{ when: {{ {} }}, {} }}", join(conditions, ", "), text.empty() ? nothing : text));
    std::erase_if(open, [&](const auto& row) { return std::ranges::count(row.first, best) > 0; });
  }
  if (!open.empty() && !open.begin()->second.empty()) lines.push_back("{ " + open.begin()->second + " }");
  return lines;
}

}  // namespace cumatrix::upkeep
