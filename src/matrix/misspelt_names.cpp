#include "matrix/misspelt_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::matrix {
namespace {

using Uses = std::map<std::string, std::vector<Location>>;

Uses uses_in(const std::vector<MatrixEntry>& entries, KeyValues Row::* part) {
  Uses uses;
  for (const auto& entry : entries) {
    for (const auto& pair : entry.row.*part) uses[pair.first].push_back(entry.origin);
  }
  return uses;
}

bool fits_any(const std::vector<std::string>& globs, const std::string& name) {
  return std::any_of(globs.begin(), globs.end(), [&](const auto& glob) { return glob_match(glob, name); });
}

std::optional<std::string> commoner_twin(const std::string& name, const Uses& uses) {
  const auto without_digits = [](std::string text) {
    std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
    return text;
  };
  constexpr std::size_t k_shortest = 6;
  // Families whose members really are a letter or two apart.
  if (name.size() < k_shortest || fits_any({"*FLAGS", "*_PROXY"}, to_upper(name))) return std::nullopt;
  std::vector<std::string> others;
  for (const auto& [other, places] : uses) {
    if (places.size() >= uses.at(name).size() && without_digits(other) != without_digits(name))
      others.push_back(other);
  }
  return likely_meant(name, others);
}

void check_variables(const rules::Rules& rules, const Uses& uses, std::vector<Diagnostic>& faults) {
  const auto& allowed = rules.known_env;
  std::vector<std::string> trusted = rules::known_row_keys();
  trusted.insert(trusted.end(), allowed.begin(), allowed.end());
  for (const auto& variable : rules.env) trusted.push_back(variable.name);
  for (const auto& step : rules.steps) {
    for (const auto& variable : step.env) trusted.push_back(variable.name);
  }
  for (const auto& [name, origins] : uses) {
    if (fits_any(trusted, name)) continue;
    const auto meant = likely_meant(name == "TORCH_VERSION" ? row_key::torch_ver : name, trusted);
    const auto twin = meant ? meant : commoner_twin(name, uses);
    for (const auto& origin : origins) {
      if (!allowed.empty()) {
        faults.push_back({origin, fmt::format("ENV has {}, which is not under known_env in the rules", name),
                          meant ? fmt::format("did you mean {}?", *meant)
                                : "correct it, or add it to " + list_in_words(allowed)});
      } else if (twin) {
        faults.push_back({origin, fmt::format("ENV has {}, which is nearly {}", name, *twin),
                          "correct it, or list the names that you use under known_env in the rules"});
      }
    }
  }
}

void check_own_keys(const rules::Rules& rules, const Uses& uses, std::vector<Diagnostic>& faults) {
  std::vector<std::string> declared;
  for (const auto& fallback : rules.defaults) declared.push_back(fallback.name);
  for (const auto& [name, origins] : uses) {
    if (fits_any(declared, name) || rules::is_known_row_key(name)) continue;
    auto meant = likely_meant(name, declared);
    if (!meant) meant = commoner_twin(name, uses);
    if (!meant) continue;
    for (const auto& origin : origins) {
      faults.push_back({origin, fmt::format("the key {} is nearly {}", name, *meant),
                        fmt::format("correct it, or declare it in the rules: defaults: {{ {}: '' }}", name)});
    }
  }
}

}  // namespace

std::vector<Diagnostic> misspelt_names(const config::Project& project,
                                       const std::vector<MatrixEntry>& entries) {
  std::vector<Diagnostic> faults;
  check_variables(project.rules, uses_in(entries, &Row::env), faults);
  check_own_keys(project.rules, uses_in(entries, &Row::keys), faults);
  return faults;
}

}  // namespace cumatrix::matrix
