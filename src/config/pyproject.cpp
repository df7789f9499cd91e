#include "cumatrix/config/pyproject.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/packaging/name.hpp"

namespace cumatrix::config {
namespace {

template <typename Map>
std::string name_remedy(std::string_view name, const Map& known) {
  std::vector<std::string> names;
  for (const auto& item : known) names.push_back(item.first);
  if (const auto meant = likely_meant(name, names)) return fmt::format("did you mean {}?", *meant);
  return names.empty() ? "add it under [dependency-groups]" : "use " + list_in_words(names, "or");
}

class PyprojectReader {
public:
  explicit PyprojectReader(const std::string& file) { m_result.file = file; }

  Pyproject read(const toml::table& root) {
    if (const auto* project = table_at(root, "project")) read_project(*project);
    if (const auto* build = table_at(root, "build-system"))
      for_items(build->get("requires"),
                [&](const auto& item) { add_dependency(item, m_result.build_dependencies); });
    if (const auto* groups = table_at(root, "dependency-groups")) read_groups(*groups);
    if (!m_faults.empty()) throw InputError(std::move(m_faults));
    return std::move(m_result);
  }

private:
  Location locate(const toml::node& node) const {
    return {m_result.file, static_cast<int>(node.source().begin.line)};
  }

  void fault(const toml::node& node, std::string message, std::string remedy = {}) {
    add_fault({locate(node), std::move(message), std::move(remedy)});
  }

  void add_fault(const Diagnostic& fault) {
    auto& faults = m_including.empty() ? m_faults : m_result.groups.at(m_including.back()).faults;
    if (faults.size() < k_max_faults && std::find(faults.begin(), faults.end(), fault) == faults.end())
      faults.push_back(fault);
  }

  const toml::table* table_at(const toml::table& parent, std::string_view key) {
    const auto* node = parent.get(key);
    if (node != nullptr && !node->is_table()) fault(*node, fmt::format("{} must be a table", key));
    return node != nullptr ? node->as_table() : nullptr;
  }

  /// Hands the node's text to `parse`, which may throw ParseError.
  template <typename Parse>
  void with_text(const toml::node* node, const Parse& parse) {
    if (node == nullptr) return;
    if (!node->is_string()) return fault(*node, "this value must be a string", "put it in quotes");
    try {
      parse(node->as_string()->get());
    } catch (const ParseError& error) {
      fault(*node, error.what());
    }
  }

  template <typename Visit>
  void for_items(const toml::node* node, const Visit& visit) {
    if (node == nullptr) return;
    if (!node->is_array()) return fault(*node, "this value must be an array", "put it in [ and ]");
    for (const auto& item : *node->as_array()) visit(item);
  }

  void add_dependency(const toml::node& node, Pyproject::Dependencies& to) {
    with_text(&node,
              [&](const std::string& text) { to.push_back({Requirement::parse(text), locate(node)}); });
  }

  void read_project(const toml::table& project) {
    with_text(project.get("name"), [&](const std::string& text) { m_result.name = normalize_name(text); });
    with_text(project.get("version"), [&](const std::string& text) {
      m_result.version = Version::parse(text);
      if (!m_result.version) fault(*project.get("version"), fmt::format("'{}' is not a version", text));
    });
    with_text(project.get("requires-python"),
              [&](const std::string& text) { m_result.requires_python = SpecifierSet::parse(text); });
    m_result.is_static = true;
    for_items(project.get("dynamic"), [&](const toml::node& item) {
      const auto field = item.value_or(std::string());
      if (field == "dependencies" || field == "optional-dependencies") m_result.is_static = false;
    });
    for_items(project.get("dependencies"),
              [&](const toml::node& item) { add_dependency(item, m_result.dependencies); });
    if (const auto* extras = table_at(project, "optional-dependencies")) {
      for (const auto& [name, list] : *extras) {
        auto& extra = m_result.extras[normalize_name(name.str())];
        for_items(&list, [&](const toml::node& item) { add_dependency(item, extra); });
      }
    }
  }

  void read_groups(const toml::table& groups) {
    for (const auto& [name, list] : groups) {
      if (!m_groups.emplace(normalize_name(name.str()), &list).second) {
        fault(list, fmt::format("another group is also called {}", normalize_name(name.str())), "rename one");
      }
    }
    for (const auto& item : m_groups) read_group(item.first);
  }

  const Pyproject::Group& read_group(const std::string& name) {
    const auto [named, is_new] = m_result.groups.try_emplace(name);
    auto& members = named->second.members;
    if (!is_new) return named->second;
    m_including.push_back(name);
    for_items(m_groups.at(name), [&](const toml::node& item) {
      if (!item.is_table()) return add_dependency(item, members);
      const auto* included = item.as_table()->get("include-group");
      if (included == nullptr) return fault(item, "a table in a group must be {include-group = \"name\"}");
      with_text(included, [&](const std::string& text) { include(item, normalize_name(text), members); });
    });
    m_including.pop_back();
    // Groups that each include the one before twice would otherwise double at every level.
    std::set<std::string> seen;
    std::erase_if(members,
                  [&](const auto& member) { return !seen.insert(member.requirement.to_string()).second; });
    return named->second;
  }

  void include(const toml::node& item, const std::string& name, Pyproject::Dependencies& to) {
    if (!m_groups.contains(name)) {
      return fault(item, fmt::format("there is no dependency group {}", name), name_remedy(name, m_groups));
    }
    if (std::find(m_including.begin(), m_including.end(), name) != m_including.end()) {
      return fault(
          item, fmt::format("the group {} includes itself: {} -> {}", name, join(m_including, " -> "), name),
          "break the cycle");
    }
    if (m_including.size() == k_max_depth) {
      return fault(item, fmt::format("groups include each other more than {} deep", k_max_depth));
    }
    const auto& [members, faults] = read_group(name);
    to.insert(to.end(), members.begin(), members.end());
    for (const auto& each : faults) add_fault(each);
  }

  Pyproject m_result;
  std::map<std::string, const toml::node*> m_groups;
  std::vector<std::string> m_including;
  std::vector<Diagnostic> m_faults;
};

}  // namespace

const Pyproject::Dependencies& Pyproject::group(std::string_view group_name, const Location& asked_at) const {
  const auto found = groups.find(normalize_name(group_name));
  if (found == groups.end()) {
    throw InputError(asked_at, fmt::format("{} has no dependency group {}", file, group_name),
                     name_remedy(group_name, groups));
  }
  if (!found->second.faults.empty()) throw InputError(found->second.faults);
  return found->second.members;
}

Pyproject parse_pyproject(const std::string& file, std::string_view text) {
  try {
    return PyprojectReader(file).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw InputError({file, static_cast<int>(error.source().begin.line)},
                     fmt::format("not valid TOML: {}", error.description()));
  }
}

Pyproject load_pyproject(const Path& path) {
  return parse_pyproject(path.generic_string(), read_input_file(path, k_max_file_bytes));
}

}  // namespace cumatrix::config
