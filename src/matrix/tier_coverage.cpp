#include "cumatrix/matrix/tier_coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/row.hpp"
#include "cumatrix/matrix/diff.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::matrix {
namespace {

constexpr std::string_view k_env_prefix = "ENV.";

/// Stands in a row for the artifacts that it tests. No user's key has a blank.
const std::string k_artifacts_key = "tested artifacts";

/// Keys whose values go together only as some row already has them.
const std::vector<std::vector<std::string>> k_bundles{
    {row_key::arch, row_key::gpu, row_key::gpu_count, row_key::gpu_partition, row_key::driver,
     row_key::driver_mode, row_key::flavor},
    {row_key::mode, row_key::torch_ver, row_key::torch_cuda},
    {row_key::torch_cuda, row_key::cuda_ver}};

KeyValues flattened(const Row& row) {
  KeyValues all = row.keys;
  for (const auto& [key, value] : row.env) all.emplace_back(std::string(k_env_prefix) + key, value);
  return all;
}

/// A tier's rows as picks from the values that they use.
class TierSpace {
public:
  explicit TierSpace(const std::vector<MatrixEntry>& entries) {
    for (const auto& entry : entries) {
      for (const auto& pair : flattened(entry.row)) place_in(m_keys, pair.first);
    }
    m_values.resize(m_keys.size());
    for (const auto& entry : entries) {
      const auto values = flattened(entry.row);
      auto& picks = rows.emplace_back();
      for (std::size_t axis = 0; axis < m_keys.size(); ++axis) {
        const auto* value = find_value(values, m_keys[axis]);
        picks.push_back(place_in(m_values[axis], value ? *value : ""));
      }
    }
  }

  std::vector<Picks> rows;

  /// Keys that never vary would only repeat the other keys' values, so they are in no combination.
  CoverModel model(std::size_t strength) const {
    CoverModel model{.strength = 0, .groups = {{.strength = strength}}};
    for (std::size_t axis = 0; axis < m_keys.size(); ++axis) {
      model.sizes.push_back(static_cast<int>(m_values[axis].size()));
      if (m_values[axis].size() > 1 && m_keys[axis] != k_artifacts_key) model.groups[0].axes.push_back(axis);
    }
    for (const auto& bundle : k_bundles) forbid_unseen(bundle, model);
    return model;
  }

  /// Asks also for what `diff` calls coverage: each architecture and Python, with the artifacts tested there.
  void keep_artifacts(CoverModel& model) const {
    auto& group = model.groups.emplace_back();
    for (std::size_t axis = 0; axis < m_keys.size(); ++axis) {
      if (m_keys[axis] == row_key::arch || m_keys[axis] == row_key::py_ver || m_keys[axis] == k_artifacts_key)
        group.axes.push_back(axis);
    }
    group.strength = group.axes.size();
    forbid_unseen(keys_behind_artifacts(), model);
  }

  const std::string& key(std::size_t axis) const { return m_keys[axis]; }

  KeyValues named(const CoverModel::Combination& combination) const {
    KeyValues values;
    for (const auto& [axis, value] : combination) values.emplace_back(m_keys[axis], m_values[axis][value]);
    return values;
  }

  /// Nothing if the tier has no such key or value.
  std::optional<CoverModel::Combination> numbered(const KeyValues& values) const {
    CoverModel::Combination combination;
    for (const auto& [name, value] : values) {
      const auto axis = std::find(m_keys.begin(), m_keys.end(), name) - m_keys.begin();
      if (axis == std::ssize(m_keys)) return std::nullopt;
      const auto pick =
          std::find(m_values[axis].begin(), m_values[axis].end(), value) - m_values[axis].begin();
      if (pick == std::ssize(m_values[axis])) return std::nullopt;
      combination.emplace_back(static_cast<int>(axis), static_cast<int>(pick));
    }
    std::sort(combination.begin(), combination.end());
    return combination;
  }

  std::vector<Row> rows_of(const std::vector<Picks>& all) const {
    std::vector<Row> result;
    for (const auto& picks : all) {
      auto& row = result.emplace_back();
      for (std::size_t axis = 0; axis < picks.size(); ++axis) {
        const bool in_env = m_keys[axis].starts_with(k_env_prefix);
        const auto& value = m_values[axis][picks[axis]];
        if (!value.empty() && m_keys[axis] != k_artifacts_key)
          (in_env ? row.env : row.keys)
              .emplace_back(m_keys[axis].substr(in_env ? k_env_prefix.size() : 0), value);
      }
    }
    return result;
  }

  std::vector<std::string> values_of(const std::string& name) const {
    const auto found = std::find(m_keys.begin(), m_keys.end(), name);
    return found == m_keys.end() ? std::vector<std::string>{} : m_values[found - m_keys.begin()];
  }

private:
  static int place_in(std::vector<std::string>& values, const std::string& value) {
    const auto place = std::find(values.begin(), values.end(), value) - values.begin();
    if (place == std::ssize(values)) values.push_back(value);
    return static_cast<int>(place);
  }

  /// k_artifacts_key, and as few other keys as tell its value in every row.
  std::vector<std::string> keys_behind_artifacts() const {
    const auto own = std::find(m_keys.begin(), m_keys.end(), k_artifacts_key) - m_keys.begin();
    auto keys = m_keys;
    for (const auto& key : m_keys) {
      auto fewer = keys;
      if (key != k_artifacts_key && key != row_key::cuda_ver) std::erase(fewer, key);
      std::map<Picks, int> artifacts;
      const bool tells = std::all_of(rows.begin(), rows.end(), [&](const Picks& row) {
        Picks seen;
        for (const auto& name : fewer) {
          if (name != k_artifacts_key)
            seen.push_back(row[std::find(m_keys.begin(), m_keys.end(), name) - m_keys.begin()]);
        }
        return artifacts.emplace(seen, row[own]).first->second == row[own];
      });
      if (tells) keys = fewer;
    }
    return keys;
  }

  /// Forbids each way of leaving the rows' own combinations, one key after another.
  void forbid_unseen(const std::vector<std::string>& bundle, CoverModel& model) const {
    std::vector<CoverModel::Combination> beginnings(rows.size());
    for (int axis = 0; axis < std::ssize(m_keys); ++axis) {
      const auto is_named = [&](const std::string& name) {
        return m_keys[axis] == name || m_keys[axis] == std::string(k_env_prefix) + name;
      };
      if (std::none_of(bundle.begin(), bundle.end(), is_named)) continue;
      const std::set<CoverModel::Combination> before(beginnings.begin(), beginnings.end());
      for (std::size_t i = 0; i < rows.size(); ++i) beginnings[i].emplace_back(axis, rows[i][axis]);
      const std::set<CoverModel::Combination> seen(beginnings.begin(), beginnings.end());
      for (auto combination : before) {
        combination.emplace_back(axis, 0);
        for (int& value = combination.back().second; value < model.sizes[axis]; ++value) {
          if (!seen.contains(combination)) model.forbidden.push_back(combination);
        }
      }
    }
  }

  std::vector<std::string> m_keys;
  std::vector<std::vector<std::string>> m_values;
};

/// What the hardware, or an exclude in one of the tier's blocks, rules out.
std::vector<KeyValues> ruled_out(const config::Project& project, const TierCoverage& tier,
                                 const TierSpace& space) {
  std::vector<KeyValues> all;
  for (const auto& cuda : space.values_of(row_key::cuda_ver)) {
    for (const char* key : {row_key::gpu, row_key::driver}) {
      for (const auto& value : space.values_of(key)) {
        const MatrixEntry entry{.os = tier.os, .row = {{{row_key::cuda_ver, cuda}, {key, value}}}};
        const auto& facts = project.rules.hardware;
        if (!checks::check_hardware(Declared::of(entry, facts), facts).problems.empty())
          all.push_back(entry.row.keys);
      }
    }
  }
  for (const auto& block : project.matrix.blocks) {
    if (!block.product || block.entry.os != tier.os || block.entry.tier != tier.tier) continue;
    for (const auto& exclude : block.product->excludes) {
      for (const auto& combination : forbidden_by(project, block, exclude)) {
        auto& values = all.emplace_back();
        for (const auto& [axis, value] : combination) {
          for (auto& pair : flattened(block.product->axes[axis].values[value]))
            values.push_back(std::move(pair));
        }
        if (values.empty()) all.pop_back();
      }
    }
  }
  return all;
}

std::vector<MatrixEntry> with_artifacts(const config::Project& project, std::vector<MatrixEntry> entries) {
  for (auto& entry : entries) {
    const auto tested = artifacts_tested_by(rules::make_cell(project.rules, project.versions, entry));
    entry.row.set(k_artifacts_key, join({tested.begin(), tested.end()}, "\n"));
  }
  return entries;
}

/// The smaller tier and the spare rows.
void find_savings(const config::Project& project, TierCoverage& tier) {
  const TierSpace space(with_artifacts(project, tier.rows));
  CoverModel model = space.model(tier.strength);
  model.location = tier.rows.front().origin;
  space.keep_artifacts(model);
  tier.smaller = space.rows_of(shrink(model, space.rows));
  model.given = space.rows;
  tier.spare_rows = coverage_of(model).spare_rows;
}

void measure_tier(const config::Project& project, TierCoverage& tier) {
  const TierSpace space(tier.rows);
  CoverModel model = space.model(tier.strength);
  model.location = tier.rows.front().origin;
  for (const auto axis : model.groups[0].axes) tier.keys.push_back(space.key(axis));
  if (tier.keys.empty()) {
    tier.smaller = {tier.rows.front().row};
    return;
  }
  find_savings(project, tier);
  for (const auto& values : ruled_out(project, tier, space)) {
    if (const auto combination = space.numbered(values)) model.forbidden.push_back(*combination);
  }
  model.given = space.rows;
  const auto coverage = coverage_of(model);
  tier.allowed = coverage.allowed;

  for (const auto& combination : coverage.missing) tier.missing.push_back(space.named(combination));
  tier.to_add = space.rows_of(cover(model));
}

}  // namespace

std::vector<TierCoverage> cover_tiers(const config::Project& project, const std::vector<std::string>& tiers,
                                      std::size_t strength) {
  std::vector<TierCoverage> all;
  for (auto& entry : expand(project)) {
    if (!tiers.empty() && std::find(tiers.begin(), tiers.end(), entry.tier) == tiers.end()) continue;
    if (all.empty() || all.back().os != entry.os || all.back().tier != entry.tier)
      all.push_back({entry.os, entry.tier, strength});
    all.back().rows.push_back(std::move(entry));
  }
  for (const auto& name : tiers) {
    if (std::any_of(all.begin(), all.end(), [&](const TierCoverage& tier) { return tier.tier == name; }))
      continue;
    throw InputError({"--tier"}, fmt::format("the matrix has no rows in '{}'", name),
                     "its tiers are " + list_in_words(project.matrix.tiers));
  }
  for (auto& tier : all) measure_tier(project, tier);
  return all;
}

}  // namespace cumatrix::matrix
