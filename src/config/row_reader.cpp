#include "config/row_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::config {
namespace {

bool is_required_key(const std::string& key) {
  return key == row_key::arch || key == row_key::py_ver || key == row_key::cuda_ver;
}

}  // namespace

std::string RowReader::key(const Node& node) {
  const std::string upper = replace_all(to_upper(node.text), "-", "_");
  if (const auto seen = m_spellings.find(upper); seen != m_spellings.end()) return seen->second;
  if (upper == k_env || rules::is_known_row_key(upper)) return m_spellings[upper] = upper;
  if (!m_reader.check_name(node, "a row's key", "-")) return {};
  if (!m_declared.contains(upper)) {
    auto candidates = rules::known_row_keys();
    candidates.insert(candidates.end(), {k_env, "matrix", "exclude", "cover"});
    auto meant = likely_meant(upper, candidates);
    if (const auto shorter = replace_all(upper, "_VERSION", "_VER"); rules::is_known_row_key(shorter))
      meant = shorter;
    if (meant && to_upper(*meant) == upper) {
      m_reader.fault(node, fmt::format("`{}` is out of place here", node.text),
                     "`matrix`, `exclude` and `cover` stand side by side, in an item of their own");
      return {};
    }
    if (meant) {
      m_reader.fault(node, fmt::format("'{}' looks like a misspelt key", node.text),
                     fmt::format("did you mean {}?", *meant));
      return rules::is_known_row_key(*meant) || *meant == k_env ? *meant : "";
    }
  }
  if (node.text == "id" || node.text == "name" || node.text == "runner" ||
      rules::derived_facts().contains(node.text)) {
    m_reader.warn(node, fmt::format("cumatrix's own `{}` hides this key", node.text),
                  "write it in upper case");
  }
  m_names.insert(node.text);
  return m_spellings[upper] = node.text;
}

std::string RowReader::env_key(const Node& node) {
  std::string upper = to_upper(node.text);
  if (upper == row_key::mode || upper == row_key::torch_ver || upper == row_key::torch_cuda ||
      rules::is_known_row_key(node.text))
    return upper;
  if (!m_reader.check_name(node, "a variable")) return {};
  if (const auto meant = likely_meant(upper, {row_key::torch_ver, row_key::torch_cuda});
      meant && !m_declared.contains(upper)) {
    m_reader.fault(node, fmt::format("'{}' looks like a misspelt key", node.text),
                   fmt::format("did you mean {}?", *meant));
  }
  m_names.insert(node.text);
  return node.text;
}

void RowReader::add(KeyValues& to, const std::string& key, const Node& value) {
  if (key.empty()) return;
  if (value.is_list()) {
    m_reader.fault(value, fmt::format("{} is a list, but a row has one value for each key", key),
                   "for every combination, put the keys under `matrix:`");
  } else if (value.is_null()) {
    m_reader.fault(value, fmt::format("{} has no value", key), "give it one, or remove it");
  }
  std::string text = rules::usual_spelling(key, value.is_list() ? "" : m_reader.text(value, key));
  if (value.is_scalar() && rules::is_known_row_key(key)) {
    if (text.empty() && !is_required_key(key)) return;
    if (const auto fault = rules::value_fault(key, text))
      m_reader.fault(value, fault->message, fault->remedy);
  }
  to.emplace_back(key, std::move(text));
}

Row RowReader::row(const Node& node) {
  Row result;
  if (node.entries().size() > k_max_row_keys) {
    m_reader.fault(node, fmt::format("this row has more than {} keys", k_max_row_keys));
    return result;
  }
  result.keys.reserve(node.entries().size());
  const auto add_once = [&](KeyValues& to, const std::string& name, const Entry& entry) {
    // A key in both places would have one value in selectors and another in the job.
    const auto* other = find_value(&to == &result.env ? result.keys : result.env, name);
    if (find_value(to, name) || (other && *other != rules::usual_spelling(name, entry.value.text))) {
      m_reader.fault(entry.key, fmt::format("this row has {} twice", name), "keep one of them");
    }
    add(to, name, entry.value);
  };
  for (const Entry& entry : m_reader.entries(node, "a row", true)) {
    if (const auto name = key(entry.key); name != k_env) {
      add_once(result.keys, name, entry);
    } else if (entry.value.entries().size() > k_max_row_keys) {
      m_reader.fault(entry.value, fmt::format("ENV has more than {} keys", k_max_row_keys));
    } else {
      for (const Entry& variable : m_reader.entries(entry.value, k_env, true)) {
        add_once(result.env, env_key(variable.key), variable);
      }
    }
  }
  return result;
}

void RowReader::require_keys(const Node& node, const std::vector<std::string>& keys) {
  static const KeyValues k_examples = {
      {row_key::arch, "amd64"}, {row_key::py_ver, "'3.13'"}, {row_key::cuda_ver, "'13.0.2'"}};
  for (const auto& [required, example] : k_examples) {
    if (std::find(keys.begin(), keys.end(), required) != keys.end()) continue;
    std::string remedy = fmt::format("add it, as in `{}: {}`", required, example);
    const std::string stem = required.substr(0, required.find('_'));
    for (const auto& other : keys) {
      if (to_upper(other).starts_with(stem)) remedy = fmt::format("rename {} to {}", other, required);
    }
    m_reader.fault(node, fmt::format("this row has no {}", required), remedy);
  }
}

}  // namespace cumatrix::config
