#include <fmt/format.h>

#include <algorithm>

#include "config/row_reader.hpp"
#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/choices.hpp"

namespace cumatrix::config {
namespace {

/// Whether a map under an unknown top-level key holds tiers, rather than anchors.
bool holds_tiers(const Node& node) {
  return node.find("pull-request") || node.find("nightly");
}

class MatrixReader {
public:
  MatrixReader(Reader& reader, Project& project, const std::set<std::string>& declared)
      : m_reader(reader), m_rows(reader, project.fact_names, declared), m_file(project.matrix) {}

  void read() {
    bool has_section = false;
    for (const auto& [key, value] : m_reader.entries(m_reader.root(), "the matrix file")) {
      if (const auto os = parse_os(to_lower(key.text))) {
        has_section = true;
        read_section(*os, value);
      } else {
        check_other_key(key, value);
      }
    }
    if (!has_section && m_reader.fault_count() == 0) {
      m_reader.fault(m_reader.root(), "the matrix has neither `linux` nor `windows`",
                     "start with `linux:`, then a tier such as `pull-request:`, then a list of rows");
    }
    check_tier_names();
  }

private:
  void check_other_key(const Node& key, const Node& value) {
    const std::string word = to_lower(key.text);
    if (word.starts_with('.') || word.starts_with('_')) return;  // The usual marks of a home for anchors.
    if (const auto meant = word == "win" ? "windows" : likely_meant(word, {"linux", "windows"})) {
      m_reader.fault(key, fmt::format("'{}' looks like a misspelt key", key.text),
                     fmt::format("did you mean {}?", *meant));
    } else if ((word == "pull-request" || word == "nightly") && value.is_list()) {
      m_reader.fault(key, fmt::format("the tier {} stands outside `linux` and `windows`", key.text),
                     "indent it under one of them");
    } else if (holds_tiers(value) || Platform::parse(word) || word == "macos") {
      m_reader.warn(key, fmt::format("the rows under '{}' make no cells", key.text),
                    "put them under `linux` or `windows`");
    }
  }

  void read_section(Os os, const Node& section) {
    if (section.is_list()) {
      return m_reader.fault(section, fmt::format("the rows of `{}` are in no tier", to_string(os)),
                            "put them under `pull-request:`");
    }
    for (const auto& [key, rows] : m_reader.entries(section, fmt::format("`{}`", to_string(os)))) {
      const std::string lower = to_lower(key.text);
      const std::string tier = lower == "pull-request" || lower == "nightly" ? lower : key.text;
      if (trim(tier).empty()) m_reader.fault(key, "this tier has no name", "call it pull-request");
      if (m_tier_keys.emplace(tier, &key).second) m_file.tiers.push_back(tier);
      read_items(rows, {.os = os, .tier = tier});
    }
  }

  /// A tier may have any name, but `--tier nightly` would skip a `nightyl` in silence.
  void check_tier_names() {
    for (const auto& [tier, key] : m_tier_keys) {
      const auto meant = likely_meant(tier, {"pull-request", "nightly"});
      if (!meant || *meant == tier || tier.find_first_of("0123456789") != std::string::npos) continue;
      const auto message = fmt::format("the tier '{}' looks misspelt", tier);
      const auto remedy = fmt::format("did you mean {}?", *meant);
      if (m_tier_keys.contains(*meant)) {
        m_reader.fault(*key, message, remedy);
      } else if (!rules::same_word(tier, *meant)) {
        m_reader.warn(*key, message, remedy);
      }
    }
  }

  void read_items(const Node& list, const MatrixEntry& tier_entry) {
    for (const Node& item : Reader::items(list)) {
      if (item.is_list()) {  // as an alias of a list gives
        read_items(item, tier_entry);
        continue;
      }
      if (!item.is_map()) {
        m_reader.fault(item, fmt::format("a row must be a map, not {}", describe(item)),
                       "write `- { ARCH: amd64, PY_VER: '3.13', CUDA_VER: '13.0.2' }`");
        continue;
      }
      Block block{.entry = tier_entry, .node = item};
      block.entry.origin = m_reader.locate(item);
      if (is_product(item)) {
        block.product = std::make_shared<Product>(read_product(item));
      } else {
        block.entry.row = read_row(item);
      }
      m_file.blocks.push_back(std::move(block));
    }
  }

  static bool is_product(const Node& item) {
    const auto entries = item.entries();
    return item.find("matrix") || std::any_of(entries.begin(), entries.end(), [](const Entry& entry) {
             return entry.value.is_map() && likely_meant(entry.key.text, {"matrix"});
           });
  }

  Row read_row(const Node& item) {
    const auto faults = m_reader.fault_count();
    Row row = m_rows.row(item);
    if (row.keys.empty() && m_reader.fault_count() > faults) return row;
    std::vector<std::string> keys;
    for (const auto& pair : row.keys) keys.push_back(pair.first);
    m_rows.require_keys(item, keys);
    return row;
  }

  Product read_product(const Node& item) {
    const auto members = m_reader.members(item, "a matrix block", {"matrix", "exclude", "cover"}, 1);
    const Node& axes = members["matrix"];
    Product product;
    for (const auto& [key, values] : m_reader.entries(axes, "`matrix`")) {
      if (to_lower(key.text) == "include") {
        m_reader.fault(
            key, "`include` would be an axis here, which is not what it means to GitHub",
            "write each further row as an item of the tier, and give keys that go together another "
            "name, such as `stack`; `cumatrix init --from` reads a workflow's matrix as GitHub does");
        continue;
      }
      const std::string name = m_rows.key(key);
      if (name == RowReader::k_env && values.is_map()) {
        for (const auto& [variable, list] : values.entries()) {
          product.axes.push_back(read_axis(m_rows.env_key(variable), list, &Row::env));
        }
      } else if (!name.empty()) {
        product.axes.push_back(read_axis(name, values, &Row::keys));
      }
    }
    if (product.axes.size() > k_max_row_keys) {
      m_reader.fault(axes, fmt::format("this block has more than {} axes", k_max_row_keys));
    } else if (axes.is_map()) {
      check_axes(axes, product);
    }
    if (members.has("cover")) product.cover = read_cover(members["cover"], product);
    return product;
  }

  Axis read_axis(const std::string& name, const Node& list, KeyValues Row::* part) {
    Axis axis{.name = name};
    std::set<std::pair<KeyValues, KeyValues>> seen;
    if (list.items().size() > k_max_cells) {
      throw InputError(m_reader.locate(list), fmt::format("{} has more than {} values", name, k_max_cells));
    }
    for (const Node& item : Reader::items(list)) {
      Row value;
      if (name == RowReader::k_env) {
        for (const auto& [key, text] : m_reader.entries(item, name, true))
          m_rows.add(value.env, m_rows.env_key(key), text);
      } else if (item.is_map() && part == &Row::keys) {
        value = m_rows.row(item);
      } else if (!item.is_null()) {
        m_rows.add(value.*part, name, item);
      }
      if (!seen.emplace(value.keys, value.env).second) {
        m_reader.warn(item, fmt::format("{} repeats a value, which counts once", name), "remove it");
      } else {
        axis.values.push_back(std::move(value));
      }
    }
    if (axis.values.empty()) {
      m_reader.fault(list, fmt::format("{} has no values, so this block makes no rows", name),
                     "give it one, or remove it");
      axis.values.emplace_back();
    }
    return axis;
  }

  void check_axes(const Node& node, const Product& product) {
    std::map<std::string, const Axis*> setters;
    std::vector<std::string> in_every_row;
    for (const Axis& axis : product.axes) {
      std::map<std::string, std::size_t> counts;
      for (const Row& value : axis.values) {
        for (const auto& pair : value.keys) ++counts[pair.first];
        for (const auto& pair : value.env) counts.try_emplace(pair.first);
      }
      for (const auto& [key, count] : counts) {
        if (const auto [first, added] = setters.emplace(key, &axis); !added) {
          m_reader.fault(node,
                         fmt::format("the axes {} and {} both set {}", first->second->name, axis.name, key),
                         "keep it in one");
        }
        if (count == axis.values.size()) in_every_row.push_back(key);
      }
    }
    m_rows.require_keys(node, in_every_row);
  }

  CoverOptions read_cover(const Node& node, const Product& product) {
    constexpr long long k_strongest = 6;
    const auto strength = [&](const Node& value) {
      return static_cast<std::size_t>(m_reader.integer(value, "a cover's strength", 1, k_strongest));
    };
    if (!node.is_map()) return {.strength = strength(node)};
    const auto members = m_reader.members(node, "`cover`", {"strength", "groups", "costs"});
    CoverOptions options{.costs = m_reader.costs(members["costs"])};
    if (members.has("strength")) options.strength = strength(members["strength"]);
    std::vector<std::string> names;
    for (const Axis& axis : product.axes) names.push_back(axis.name);
    const auto groups = Reader::items(members["groups"]);
    for (const Node& item :
         !groups.empty() && groups[0].is_scalar() ? std::span(&members["groups"], 1) : groups) {
      const auto group =
          item.is_map() ? m_reader.members(item, "a group", {"axes", "strength"}, 1) : Members();
      std::set<std::size_t> axes;
      for (const Node& axis : Reader::items(item.is_map() ? group["axes"] : item)) {
        const auto found =
            std::find(names.begin(), names.end(), m_reader.word(axis, "an axis of this block", names));
        if (found != names.end()) axes.insert(found - names.begin());
      }
      if (axes.empty()) continue;
      options.groups.push_back(
          {{axes.begin(), axes.end()},
           std::min(axes.size(), group.has("strength") ? strength(group["strength"]) : axes.size())});
    }
    return options;
  }

  Reader& m_reader;
  RowReader m_rows;
  MatrixFile& m_file;
  std::map<std::string, const Node*> m_tier_keys;
};

}  // namespace

void read_matrix(Reader& reader, Project& project, const std::set<std::string>& declared) {
  MatrixReader(reader, project, declared).read();
}

void read_excludes(Scope& scope, MatrixFile& matrix) {
  for (Block& block : matrix.blocks) {
    const Node* excludes = block.product ? block.node.find("exclude") : nullptr;
    if (excludes) block.product->excludes = scope.selectors(*excludes);
  }
  scope.check_near_misses();
}

}  // namespace cumatrix::config
