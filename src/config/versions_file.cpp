#include <fmt/format.h>

#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/choices.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::config {
namespace {

using rules::Versions;

class VersionsReader {
public:
  explicit VersionsReader(Reader& reader) : m_reader(reader) {}

  Versions read() {
    const Node& root = m_reader.root();
    if (root.is_map()) {
      flatten(root);
    } else {
      m_reader.entries(root, "the versions file");
    }
    const Node* roots = find(root, {"cuda", "bindings", "package_roots"});
    for (const auto* name : {"build", "prev_build"}) check_pin(name);
    if (const Node* pythons = find(root, {"python", "supported"})) {
      for (const Node& python : Reader::items(*pythons)) check(python, row_key::py_ver, "a supported Python");
    }
    if (const Node* schema = find(root, {"schema_version"}))
      m_reader.integer(*schema, "schema_version", 1, 2);
    if (roots) read_package_roots(*roots);
    return std::move(m_versions);
  }

private:
  void flatten(const Node& node) {
    if (node.is_map()) {
      for (const auto& [key, value] : m_reader.entries(node, "a map")) flatten_under(key.text, value);
      return;
    }
    Versions::Value value{.is_list = node.is_list(), .keys = m_keys, .location = m_reader.locate(node)};
    if (node.is_scalar()) value.items.emplace_back(trim(node.text));
    for (std::size_t i = 0; i < node.items().size(); ++i) {
      const Node& item = node.items()[i];
      if (item.is_scalar()) value.items.emplace_back(trim(item.text));
      flatten_under(std::to_string(i), item);
    }
    // Each value repeats the keys above it, which aliases could make very long.
    std::string path = to_lower(join(m_keys, "."));
    m_bytes += path.size() + m_keys.size() * sizeof(std::string);
    if (constexpr auto k_most = 4 * k_max_file_bytes; m_bytes > k_most) {
      throw InputError(value.location,
                       fmt::format("the paths of this file's values come to over {} MB", k_most >> 20));
    }
    m_versions.values.emplace(std::move(path), std::move(value));
  }

  void flatten_under(const std::string& key, const Node& node) {
    m_keys.push_back(key);
    flatten(node);
    m_keys.pop_back();
  }

  /// Any key is allowed in this file, so a near miss counts only if what is under it fits too:
  /// `cudf: 25.10` is no misspelling of `cuda`.
  const Node* find(const Node& node, std::vector<std::string> path) {
    if (path.empty()) return &node;
    const std::string wanted = path.front();
    path.erase(path.begin());
    if (const Node* child = node.find(wanted)) return find(*child, path);
    for (const auto& [key, value] : node.entries()) {
      if (likely_meant(key.text, {wanted}) && find(value, path)) {
        m_reader.fault(key, fmt::format("'{}' looks like a misspelt key", key.text),
                       fmt::format("did you mean {}?", wanted));
      }
    }
    return nullptr;
  }

  void check(const Node& node, std::string_view like_key, std::string_view what) {
    if (const auto fault = rules::value_fault(like_key, rules::usual_spelling(like_key, node.text))) {
      m_reader.fault(node, fmt::format("{} cannot be {}", what, describe(node)), fault->remedy);
    } else if (to_lower(node.text) == k_no_cuda) {
      m_reader.fault(node, fmt::format("{} cannot be {}", what, describe(node)), "remove the pin");
    }
  }

  void check_pin(const std::string& name) {
    const auto faults = m_reader.fault_count();
    if (const Node* version = find(m_reader.root(), {"cuda", name, "version"})) {
      return check(*version, row_key::cuda_ver, "a toolkit's pin");
    }
    const Node* cuda = m_reader.root().find("cuda");
    if (const Node* pin = cuda ? cuda->find(name) : nullptr; pin && m_reader.fault_count() == faults) {
      m_reader.fault(*pin, fmt::format("cuda.{} has no `version`", name), "add `version` under it");
    }
  }

  void read_package_roots(const Node& roots) {
    const auto faults = m_reader.fault_count();
    std::map<std::string, const Node*> taken;
    for (const auto& [name, root] : roots.entries()) {
      const Node* version = find(root, {"toolkit_version"});
      const Node* status = find(root, {"release_status"});
      if (!version || !status) {
        if (m_reader.fault_count() == faults) {
          const char* key = version ? "release_status" : "toolkit_version";
          m_reader.fault(name, fmt::format("{} has no `{}`", name.text, key), fmt::format("add `{}`", key));
        }
        continue;
      }
      check(*version, row_key::cuda_ver, "a toolkit's pin");
      const auto word = m_reader.word(*status, "a release status", {"current", "maintenance"});
      if (word.empty()) continue;
      if (const auto [first, added] = taken.emplace(word, &name); !added) {
        m_reader.fault(*status, fmt::format("{} and {} are both {}", first->second->text, name.text, word),
                       "make one current and one maintenance");
      }
      const auto* pin =
          m_versions.find(fmt::format("cuda.bindings.package_roots.{}.toolkit_version", name.text));
      if (pin)
        m_versions.values.emplace(word == "current" ? Versions::k_build : Versions::k_previous_build, *pin);
    }
    if (!taken.contains("current") && m_reader.fault_count() == faults) {
      m_reader.fault(roots, "no package root is current", "give one `release_status: current`");
    }
  }

  Reader& m_reader;
  Versions m_versions;
  std::vector<std::string> m_keys;
  std::size_t m_bytes = 0;
};

}  // namespace

Versions read_versions(Reader& reader) {
  return VersionsReader(reader).read();
}

}  // namespace cumatrix::config
