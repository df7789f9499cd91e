#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "report/results/insights.hpp"
#include "report/results/triage.hpp"

namespace cumatrix::report {
namespace {

using FurtherTraits = std::map<std::string, std::vector<std::string>>;

/// Phrases that read well after "all 6 are", alone or two in this order. The earlier wins a tie.
std::vector<std::string> traits_of(const Cell& cell, const FurtherTraits& further, bool with_packages) {
  std::vector<std::string> traits;
  if (const auto cuda = CudaVersion::parse(cell.declared.cuda)) {
    traits = {"CUDA " + cuda->series(), fmt::format("CUDA {}", cuda->major)};
  }
  traits.push_back("Python " + cell.target.python.to_string());
  if (cell.target.python.free_threaded) traits.emplace_back("free-threaded");
  traits.emplace_back(cell.entry.os == Os::windows ? "on Windows" : "on Linux");
  traits.push_back("on " + to_string(cell.target.platform.arch));
  traits.push_back("on " + cell.target.platform.name());
  if (!cell.declared.gpu.empty()) traits.push_back("on " + cell.declared.gpu);
  traits.emplace_back(cell.declared.local_toolkit ? "with a local toolkit" : "with the toolkit from wheels");
  for (const auto& [group, source] : cell.sources) traits.push_back("with " + group + " from " + source);
  for (const auto* values : {&cell.entry.row.keys, &cell.entry.row.env}) {
    for (const auto& [key, value] : *values) traits.push_back("with " + key + ' ' + value);
  }
  if (const auto own = further.find(cell.id); own != further.end())
    traits.insert(traits.end(), own->second.begin(), own->second.end());
  if (!with_packages) return traits;
  for (const auto& package : cell.verdict->packages)
    traits.push_back("with " + package.name + ' ' + package.version);
  return traits;
}

struct Trait {
  std::string phrase;
  std::vector<bool> held;  ///< By each of the other cells.
};

/// Those that all failures have, but for any that picks out the same others as an earlier one.
std::vector<Trait> common_traits(const std::vector<const Cell*>& failures,
                                 const std::vector<const Cell*>& others, const FurtherTraits& further,
                                 bool with_packages) {
  const auto set_of = [&](const Cell* cell) {
    const auto traits = traits_of(*cell, further, with_packages);
    return std::set<std::string>(traits.begin(), traits.end());
  };
  std::vector<Trait> traits;
  for (auto& phrase : traits_of(*failures.front(), further, with_packages))
    traits.push_back({std::move(phrase), {}});
  for (const auto* cell : failures) {
    const auto own = set_of(cell);
    std::erase_if(traits, [&](const Trait& trait) { return !own.contains(trait.phrase); });
  }
  for (const auto* cell : others) {
    const auto own = set_of(cell);
    for (auto& trait : traits) trait.held.push_back(own.contains(trait.phrase));
  }
  std::set<std::vector<bool>> seen;
  std::vector<Trait> distinct;
  for (auto& trait : traits) {
    if (seen.insert(trait.held).second) distinct.push_back(std::move(trait));
  }
  return distinct;
}

}  // namespace

std::string shared_by(const std::vector<const Cell*>& failures, const std::vector<const Cell*>& others,
                      const FurtherTraits& further_by_id) {
  if (failures.size() < 2 || others.empty()) return {};
  std::string best;
  std::size_t fewest = others.size() / 2 + 1;
  const auto consider = [&](const Trait& a, const Trait& b) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < others.size(); ++i) count += a.held[i] && b.held[i] ? 1 : 0;
    if (count >= fewest) return;
    fewest = count;
    best = &a == &b ? a.phrase : a.phrase + ' ' + b.phrase;
  };
  // A package's version often only mirrors an axis, so it is named only where it tells more.
  for (const bool with_packages : {false, true}) {
    const auto traits = common_traits(failures, others, further_by_id, with_packages);
    for (const auto& trait : traits) consider(trait, trait);
    for (std::size_t i = 0; i < traits.size() && fewest > 0; ++i) {
      for (std::size_t j = i + 1; j < traits.size(); ++j) consider(traits[i], traits[j]);
    }
  }
  if (best.empty()) return {};
  return fmt::format("{} are {}; {} of {}",
                     failures.size() == 2 ? "both" : fmt::format("all {}", failures.size()), best, fewest,
                     count_of(others.size(), "other"));
}

std::vector<const Cell*> passing_cells(const Report& report) {
  std::vector<const Cell*> cells;
  for (const auto& judged : report.cells) {
    if (judged.outcome == Outcome::passed || judged.outcome == Outcome::flaky) cells.push_back(&judged.cell);
  }
  return cells;
}

std::string shared_by_failures(const Report& report) {
  std::vector<const Cell*> failures;
  for (const auto& judged : report.cells) {
    if (judged.outcome == Outcome::failed) failures.push_back(&judged.cell);
  }
  return shared_by(failures, passing_cells(report), machine_traits(report));
}

}  // namespace cumatrix::report
